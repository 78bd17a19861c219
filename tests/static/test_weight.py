"""What the page costs to load and to run."""

from importlib.resources import files
from urllib.parse import urlsplit

from tests.support.browser import first_page_bytes

RUNTIME = [file.name for file in (files("hunchlab") / "static").iterdir() if file.is_file()]


def test_the_first_page_is_at_most_40_kb_with_all_its_modules(lab, browser):
    sizes = first_page_bytes(browser, lab.link("exp4", "newcomer"))
    shipped = {f"/static/{name}" for name in RUNTIME}
    assert set(sizes) == shipped | {"/s/exp4"}
    assert min(sizes.values()) > 0
    assert sum(sizes.values()) <= 40_000


def test_every_module_is_fetched_at_once(enter):
    page = enter("plain").page
    named = page.locator("[rel=modulepreload], [type=module]").evaluate_all(
        "(links) => links.map((link) => (link.href ?? link.src).split('/').pop())"
    )
    assert sorted(named) == sorted(name for name in RUNTIME if name.endswith(".js"))


def test_a_run_makes_one_request_a_trial_and_none_to_another_host(lab, enter):
    person = enter("exp2")
    requests = []
    person.page.on("request", lambda request: requests.append(request.url))
    person.complete(person.study)
    assert all(url.startswith((lab.server.url, "data:")) for url in requests)
    actions = [urlsplit(url).path.removeprefix("/api/") for url in requests]
    assert actions[:2] + actions[-1:] == ["consent", "check", "finish"]
    assert set(actions[2:-1]) == {"save"}
    assert len(actions) <= 3 + person.study.timeline.n_trials
