"""Nobody can delete another's run, and its owner gets the receipt back.

The clock is real, as are the headers: the one that isolates the page also drops `history.state`.
"""

import pytest

from harness.browser import Participant
from hunchlab.experiments.loading import dump_study
from tests.support.fake_recruiter import recruit_through

KEPT_IN_BROWSER = "JSON.stringify([{ ...localStorage }, { ...sessionStorage }, history.state])"


@pytest.fixture
def link(lab, request):
    """The plain link of a study that only this test takes."""
    name = f"own-{abs(hash(request.node.name))}"
    study = lab.study("plain").revised(name=name, questionnaire=[])
    path = lab.server.workspace.studies_folder / f"{name}.toml"
    path.write_text(dump_study(study), encoding="utf-8")
    return f"{lab.server.url}/s/{name}"


@pytest.fixture
def arrive(enter, link):
    return lambda query="": enter(link.rpartition("/")[2], url=link + query, hz=None)


def answer(person, *judgments):
    for judgment in judgments:
        with person.page.expect_response("**/api/save"):
            person.trial(person.study, judgment)


def finish(person, *judgments):
    answer(person, *judgments)
    person.wait_for("debrief")
    return person.code()


def choose(person, label):
    person.wait_for("returning")
    person.press(label)


def can_withdraw(person):
    person.press("Withdraw from the study")
    labels = person.view.locator("dialog button").all_inner_texts()
    person.press(labels[0])
    return "Withdraw" in labels


def runs(lab, person):
    judgments = {}
    for row in lab.exported(person.study.name, "trials.csv"):
        judgments.setdefault(row["participant"], []).append(int(row["judgment"]))
    return sorted(judgments.values())


def test_three_people_in_one_tab_are_three_participants(lab, link, arrive):
    person = arrive()
    person.begin(person.study)
    first_code = finish(person, 11, 12, 13)

    person.page.goto(link)
    choose(person, "Start as a new participant")
    person.begin(person.study)
    answer(person, 21)

    person.page.goto(link)
    choose(person, "Start as a new participant")
    person.begin(person.study)
    assert finish(person, 31, 32, 33) != first_code
    assert runs(lab, person) == [[11, 12, 13], [21], [31, 32, 33]]

    for _ in range(2):
        person.page.go_back()
        person.wait_for("returning")
    person.press("That was me")
    person.wait_for("debrief")
    assert person.code() != first_code


def test_whoever_opens_the_link_anew_cannot_withdraw_by_any_route(link, arrive):
    person = arrive()
    person.begin(person.study)
    code = finish(person, 11, 12, 13)
    person.page.goto(link)
    person.wait_for("returning")
    for step in (person.page.reload, person.page.go_back):
        step()
        person.wait_for("returning")
    person.press("That was me")
    person.wait_for("debrief")
    person.page.reload()
    person.wait_for("debrief")
    assert person.code() == code
    assert not can_withdraw(person)


@pytest.mark.parametrize("query", ["", "?id=s1001"])
def test_the_owner_gets_the_receipt_back_until_they_clear_it(lab, arrive, query):
    person = arrive(query)
    person.begin(person.study)
    answer(person, 11)
    person.page.reload()
    person.wait_for("cue")
    assert can_withdraw(person)
    code = finish(person, 12, 13)
    for _ in range(2):
        person.page.reload()
        person.wait_for("debrief")
        person.page.goto(lab.server.url)
        person.page.go_back()
        person.wait_for("debrief")
    assert person.code() == code
    assert can_withdraw(person)
    assert "s1001" not in person.view.evaluate(KEPT_IN_BROWSER)

    person.press("Clear this page for the next person")
    with person.page.expect_event("load"):
        person.press("Clear")
    person.wait_for("stopped" if query else "consent")
    assert runs(lab, person) == [[11, 12, 13]]


def test_an_id_alone_goes_on_with_a_run_but_shows_and_deletes_nothing(lab, link, arrive):
    first = arrive("?id=s2001")
    first.begin(first.study)
    answer(first, 11)
    second = arrive("?id=S2001")
    second.wait_for("cue")
    assert second.text("#bonus") == ""
    assert not can_withdraw(second)
    code = finish(second, 12, 13)
    assert can_withdraw(second)

    guesser = arrive("?id=S2001")
    guesser.wait_for("stopped")
    assert "already been used" in guesser.text()
    assert not guesser.view.locator("#withdraw").is_visible()

    later = Participant(second.page.context.new_page())
    later.page.goto(f"{link}?id=s2001")
    later.wait_for("debrief")
    assert later.code() == code
    assert not can_withdraw(later)
    assert runs(lab, first) == [[11, 12, 13]]


def test_the_next_id_at_a_computer_puts_the_last_receipt_out_of_reach(link, arrive):
    person = arrive("?id=s3001")
    person.begin(person.study)
    finish(person, 11, 12, 13)
    person.page.goto(f"{link}?id=s3002")
    person.consent()
    person.page.go_back()
    person.wait_for("stopped")


def test_a_recruiters_link_shows_the_code_again_in_any_browser(lab, link, arrive):
    recruit_through(lab.server.workspace, link.rpartition("/")[2], "prolific")
    query = "?PROLIFIC_PID=5f1c9a7be3d04c0012ab34cd&SESSION_ID=60aa51c2d9e8f70034cd56ef"
    person = arrive(query)
    person.begin(person.study)
    code = finish(person, 11, 12, 13)
    assert "5f1c9a7be3d04c0012ab34cd" not in person.view.evaluate(KEPT_IN_BROWSER)
    elsewhere = arrive(query)
    elsewhere.wait_for("debrief")
    assert elsewhere.code() == code
    elsewhere.withdraw()
    assert runs(lab, person) == []
