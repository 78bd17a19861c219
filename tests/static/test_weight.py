"""What the page costs to load and to run."""

from importlib.resources import files
from pathlib import PurePath
from urllib.parse import urlsplit

from harness.browser import first_page_bytes


def shipped(*folders):
    static = files("hunchlab") / "static"
    return {f"/static/{name}/{file.name}" for name in folders for file in (static / name).iterdir()}


def files_for(*types):
    own = {path for path in shipped("responses") if PurePath(path).stem in types}
    return shipped("runtime", "screens", "css") | own


def test_the_first_page_is_at_most_40_kb_with_all_its_modules(lab, browser):
    sizes = first_page_bytes(browser, lab.link("exp4", "newcomer"))
    used = files_for("message", "digits", "slider", "probe", "number", "text")
    assert set(sizes) == used | {"/s/exp4"}
    assert min(sizes.values()) > 0
    assert sum(sizes.values()) <= 40_000


def test_the_page_names_the_files_that_its_study_uses_and_no_others(enter):
    named = (
        enter("plain")
        .page.locator("link[href^='/static']")
        .evaluate_all("(links) => links.map((link) => link.getAttribute('href'))")
    )
    assert sorted(named) == sorted(files_for("message", "slider", "number", "text"))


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
