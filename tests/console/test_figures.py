"""What a study's page says, against runs whose outcome is known."""

import re
import statistics
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hunchlab.webapp.console import charts
from hunchlab.webapp.console.fields import FLAGS
from hunchlab.webapp.quality import BROWSER_FLAGS
from hunchlab.webapp.store.schema import participants, trials
from tests.support.console import logged_in, words
from tests.support.participants import answer, answer_all, begin, right_answers, take_part


def finish_after(lab, seconds, respond=answer_all, **questionnaire):
    tab = lab.open()
    tab.save(respond(begin(tab).trials))
    lab.seconds += seconds
    tab.finish(**questionnaire)
    return tab


def miss_first(shown):
    missed = answer(shown[0], judgment=None, rt_ms=None, timed_out=True, hidden=True)
    return [missed, *answer_all(shown[1:])]


def test_the_page_counts_people_from_arrival_to_finish(lab, researcher):
    begin(lab.open())
    lab.seconds += 3600
    finish_after(lab, 100)
    finish_after(lab, 120, miss_first)
    finish_after(lab, 900).withdraw()
    failing = lab.open()
    failing.consent()
    for attempt in (1, 2):
        failing.check([(option + 1) % 2 for option in right_answers()], attempt=attempt)
    lab.open().consent()
    lab.open()
    take_part(lab.open(**{"as": "preview"}))
    take_part(lab.open(**{"as": "bot"}))

    assert researcher.read("progress") == (
        "From arrival to finish Consented 6 100% Reached the trials 3 50% Finished 2 33% "
        "Dropped out 1 Failed check 1 Withdrew 1"
    )
    headline = researcher.read("headline")
    assert "Active now 1 " in headline
    assert "Median duration 2 min " in headline
    # $1.90, $1.80 and $1.90, of which $1.00 is base pay, for a median of two minutes.
    assert "Real hourly rate $56.00 $30.00 before bonus" in headline
    assert "Owed to people $5.60" in headline
    missed = next(row.condition for row in lab.rows(trials) if row.timed_out)
    assert f"{missed} 17% 1 of 6" in researcher.read("timeouts")
    assert "hidden The tab was hidden during the trial. 1 trial 5.6%" in researcher.read("flags")
    assert sum(map(int, re.findall(r"\d+", researcher.read("cells")))) == 18
    assert researcher.read("finished", of="bots") == "1"
    assert "2 of 59 finished" in words(lab.http.get("/console").text)


def test_a_pilot_does_not_squeeze_the_launch_into_one_bar(sqlite_lab):
    for wait_s in (5 * 86_400, 0, 120, 0, 0):
        sqlite_lab.open().consent()
        sqlite_lab.seconds += wait_s
    chart = logged_in(sqlite_lab.http, sqlite_lab.store).read("arrivals")
    assert re.findall(r"(\d+) consented", chart) == ["2", "2"]
    assert "per 1 min; 1 came earlier" in chart


def test_bots_are_shown_as_simulated_until_a_person_arrives(sqlite_lab, sqlite_researcher):
    take_part(sqlite_lab.open(**{"as": "bot"}))
    assert "Simulated data" in sqlite_researcher.read("notes")
    assert sqlite_researcher.read("owed") == "$0.00"
    assert "1 of 59 finished, simulated" in words(sqlite_lab.http.get("/console").text)
    begin(sqlite_lab.open())
    assert sqlite_researcher.read("notes") == ""
    assert sqlite_researcher.read("finished") == "0"


def test_means_are_in_no_page_until_asked_for(lab, researcher):
    for judgments in ({"packed": 71, "typical": 20}, {"packed": 78, "typical": 20}):
        tab = lab.open()
        shown = begin(tab).trials
        dealt = [condition for _, condition, *_ in lab.rows(participants)[-1].timeline]
        tab.save(answer(t, judgment=judgments.get(c, 0)) for t, c in zip(shown, dealt, strict=True))
        tab.finish()
    unfinished = lab.open()
    unfinished.save(answer_all(begin(unfinished).trials))

    revisited = lab.http.get("/console/studies/exp1/means", follow_redirects=True)
    assert "Cell balance" in revisited.text
    assert "74.5" not in words(revisited.text)
    shown = words(researcher.act("means").text)
    assert "packed 2 participants 74.5 ± 3.5 typical 2 participants 20.0 ± 0.0" in shown
    assert "atypical 2 participants 0.0 ± 0.0" in shown


def test_versions_are_balanced_and_averaged_apart(sqlite_lab, sqlite_researcher):
    take_part(sqlite_lab.open())
    first = sqlite_lab.rows(participants)[0].version
    second = sqlite_lab.revise("exp1", design={"trials_per_condition": 1}).version
    take_part(sqlite_lab.open())
    for query, dealt in (({}, 3), ({"version": first}, 9), ({"version": "none"}, 3)):
        cells = sqlite_researcher.read("cells", **query)
        assert sum(map(int, re.findall(r"\d+", cells))) == dealt
    means = sqlite_researcher.act("means").text
    assert re.findall(r"in version (\w+)", means) == [second, first]


def test_participants_text_stays_text_and_no_id_is_shown(sqlite_lab, sqlite_researcher):
    take_part(sqlite_lab.open(id="ann-4711"), comments="<b>{{ 7 * 7 }}</b>")
    page = sqlite_researcher.page()
    assert "&lt;b&gt;{{ 7 * 7 }}&lt;/b&gt;" in page
    assert "ann-4711" not in page


def test_a_broken_edit_and_a_removed_file_are_explained(sqlite_lab, sqlite_researcher):
    take_part(sqlite_lab.open())
    folder = sqlite_lab.workspace.studies_folder
    (folder / "exp1.toml").write_text("title = ")
    (folder / "new.toml").write_text("title = ")
    assert "last good version is still served" in sqlite_researcher.read("notes")
    assert "not valid TOML" in sqlite_researcher.read("notes")
    assert "new has a fault, so it is not served" in words(sqlite_lab.http.get("/console").text)
    (folder / "exp1.toml").unlink()
    assert "Closed" in sqlite_researcher.read("heading")
    assert sqlite_researcher.read("finished") == "1"
    assert sqlite_lab.http.get("/console/studies/new").status_code == 404


def test_a_large_design_shows_its_emptiest_items(sqlite_lab, sqlite_researcher):
    sqlite_lab.revise(
        "exp1",
        items=[{"name": f"item-{n}"} for n in range(50)],
        conditions={"packed": {"question": "{name}?"}},
        design={"trials_per_condition": 2},
        trial={},
        practice=None,
        text={"consent": "Join us.", "instructions": "Judge."},
        analysis={},
        model=None,
    )
    take_part(sqlite_lab.open())
    balance = sqlite_researcher.read("balance")
    assert "0 to 1 in each cell" in balance
    assert "48 emptiest of 50 items" in balance
    assert re.findall(r"item-\d+ (\d)", balance) == ["0"] * 48


@given(st.lists(st.integers(0, 400) | st.integers(0, 10**8), min_size=1))
def test_the_duration_chart_holds_everyone_and_the_median_is_exact(seconds):
    distribution = charts.Distribution(Counter({7: 0} | Counter(seconds)))
    bars = charts.durations(distribution).bars
    assert distribution.median == statistics.median(seconds)
    assert len(bars) <= charts.MOST_BARS
    expected = Counter(max(bar.start for bar in bars if bar.start <= each) for each in seconds)
    assert Counter({bar.start: bar.count for bar in bars}) == expected


@pytest.mark.parametrize("flag", BROWSER_FLAGS)
def test_every_flag_has_a_meaning(flag):
    assert FLAGS[flag]
