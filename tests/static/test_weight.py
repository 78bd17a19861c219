"""What the page costs to load and to run."""

import re
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

from harness.browser import first_page_bytes


def modules_for(*types):
    static, folders = files("hunchlab") / "static", ("runtime", "screens")
    core = {f"/static/{name}/{file.name}" for name in folders for file in (static / name).iterdir()}
    return core | {f"/static/responses/{name}.js" for name in types}


def test_the_first_page_is_at_most_40_kb_with_all_its_modules(lab, browser):
    sizes = first_page_bytes(browser, lab.link("exp4", "newcomer"))
    used = modules_for("message", "digits", "slider", "probe", "number", "text")
    assert set(sizes) == used | {"/s/exp4", "/static/participant.css"}
    assert min(sizes.values()) > 0
    assert sum(sizes.values()) <= 40_000


def test_the_page_names_the_modules_and_styles_that_its_study_uses_and_no_others(enter):
    page = enter("plain").page
    named = page.locator("[rel=modulepreload]").evaluate_all(
        "(links) => links.map((link) => link.getAttribute('href'))"
    )
    assert sorted(named) == sorted(modules_for("message", "slider", "number", "text"))
    styles = page.request.get(page.locator("[rel=stylesheet]").evaluate("(link) => link.href"))
    assert ".slider" in styles.text()
    assert ".digit" not in styles.text()


def test_a_run_makes_one_request_a_trial_and_none_to_another_host(lab, enter):
    person = enter("exp2")
    requests = []
    person.page.on("request", lambda request: requests.append(request.url))
    person.complete(person.study)
    assert all(url.startswith((lab.server.url, "data:")) for url in requests)
    actions = [urlsplit(url).path.removeprefix("/api/") for url in requests]
    assert actions[:2] + actions[-1:] == ["consent", "check", "finish"]
    assert set(actions[2:-1]) == {"save"}
    # The questionnaire is one more trial.
    assert len(actions) <= 3 + person.study.timeline.n_trials + 1


def test_no_template_literal_holds_another_which_minifying_would_spoil():
    for script in Path(str(files("hunchlab") / "static")).resolve().rglob("*.js"):
        assert not re.search(r"\$\{[^}]*`", script.read_text(encoding="utf-8")), script
