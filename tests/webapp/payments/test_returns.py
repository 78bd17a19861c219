"""A return on Prolific can withdraw consent, so it must reach the export."""

import csv

import pytest

from harness.console import logged_in, words
from harness.participants import answer, begin


@pytest.fixture
def export(listed, tmp_path):
    def export(*options):
        """The status of each exported participant, and what the command said."""
        said = listed.run("export", "exp1", "--out", tmp_path / "out", *options)
        with (tmp_path / "out/participants.csv").open(encoding="utf-8-sig") as file:
            return sorted(row["status"] for row in csv.DictReader(file)), said

    return export


@pytest.fixture
def returned(listed, fake):
    """The submission of one of two who finished, which they then returned."""
    listed.finish(0, 1)
    work = fake.work_of(fake.person(1))
    work.status = "RETURNED"
    return work


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_export_asks_prolific_and_leaves_out_a_return_until_it_is_undone(export, returned):
    statuses, said = export()
    assert statuses == ["finished"]
    assert "not checked" not in said
    assert export("--include-returned")[0] == ["finished", "returned"]
    returned.status = "AWAITING REVIEW"
    assert export()[0] == ["finished", "finished"]


@pytest.mark.usefixtures("returned")
@pytest.mark.parametrize(
    "command",
    [["pay", "exp1"], ["pay", "exp1", "--send", "--make-up", "--yes"], ["recruit", "show", "exp1"]],
)
def test_a_return_that_any_command_saw_holds_without_a_token(listed, export, monkeypatch, command):
    listed.run(*command)
    monkeypatch.delenv("PROLIFIC_TOKEN")
    assert export()[0] == ["finished"]


@pytest.mark.usefixtures("returned")
def test_an_export_that_could_not_ask_says_so_and_why(export, fake, monkeypatch):
    fake.faults["submissions"] = "403"
    assert "not checked for 2 participants" in export()[1]
    monkeypatch.delenv("PROLIFIC_TOKEN")
    assert "PROLIFIC_TOKEN" in export()[1]


@pytest.mark.usefixtures("returned")
def test_the_reports_say_that_returns_were_not_checked(listed, export, monkeypatch, tmp_path):
    listed.lab.revise("exp1", model=None, analysis={"tests": ["contrasts"]})
    monkeypatch.delenv("PROLIFIC_TOKEN")
    export()
    said = listed.run("analyze", tmp_path / "out", "--out", tmp_path / "report")
    written = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    shown = logged_in(listed.lab.http, listed.lab.store).act("report").text
    for text in (said, words(written), words(shown)):
        assert "Returns were not checked for 2 participants" in text


def test_people_from_a_listing_that_was_never_adopted_are_not_passed_as_checked(
    listed, fake, export
):
    [ours] = fake.books.listings.values()
    fake.books.listings["by_hand"] = ours | {"id": "by_hand"}
    listed.finish(0)
    fake.work_of(fake.person(0)).status = "RETURNED"
    assert "recruit adopt" in export()[1]
    listed.run("recruit", "adopt", "exp1", "by_hand")
    listed.finish(1)
    assert export()[0] == ["finished"]


@pytest.mark.usefixtures("returned")
def test_a_draft_that_was_deleted_on_the_site_hides_no_return(listed, fake, export):
    listed.run("recruit", "stop", "exp1")
    listed.run("recruit", "draft", "exp1")
    fake.books.listings.popitem()
    statuses, said = export()
    assert statuses == ["finished"]
    assert "not checked" not in said


def test_the_answers_of_someone_who_returned_midway_are_left_out_too(listed, fake, export):
    tab = listed.arrive(0)
    tab.save([answer(begin(tab).trials[0])])
    fake.work_of(fake.person(0)).status = "RETURNED"
    listed.finish(1)
    assert export()[0] == ["finished"]


def test_a_return_is_outweighed_by_handing_the_run_in_later(listed, fake, export):
    begin(listed.arrive(0))
    fake.work_of(fake.person(0)).status = "RETURNED"
    listed.run("recruit", "stop", "exp1")
    listed.open_listing()
    listed.finish(0)
    assert export()[0] == ["finished"]
