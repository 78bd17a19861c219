"""Listings that were lost, filled, scheduled or given an audience away from our commands."""

import pytest
from sqlalchemy import delete

from hunchlab.webapp.store.schema import listings
from tests.support.fake_recruiter import recruit_through

pytestmark = pytest.mark.usefixtures("public_url")

ADULTS = {"filter_id": "age", "selected_range": {"lower": 18}}
MANDARIN = {"filter_id": "mandarin", "selected_values": ["0"]}


def recruit(desk, command, *options, **how):
    return desk.run("recruit", command, "exp1", *options, **how)


def drafted(desk, places=5):
    """The recruiter's own record of a new draft."""
    recruit(desk, "draft", "--places", places)
    return [*desk.fake.books.listings.values()][-1]


def published(desk, places=5):
    study = drafted(desk, places)
    recruit(desk, "publish", "--yes")
    return study


def forget_listings(desk):
    """As a backup from before they were made would."""
    with desk.lab.store.writing() as db:
        db.execute(delete(listings))


def blocking(study):
    return {"filter_id": "previous_studies_blocklist", "selected_values": [study["id"]]}


@pytest.mark.parametrize("status", ["COMPLETED", "AWAITING REVIEW"])
def test_a_draft_leaves_alone_an_ended_listing_that_the_database_lacks(desk, status):
    pilot = published(desk)
    pilot["status"] = status
    before = dict(pilot)
    forget_listings(desk)
    main = drafted(desk, 300)
    assert pilot == before
    assert (main["status"], main["filters"]) == ("UNPUBLISHED", [blocking(pilot)])
    assert pilot["id"] in recruit(desk, "show")


@pytest.mark.parametrize("status", ["ACTIVE", "PAUSED", "SCHEDULED", "PUBLISHING"])
def test_a_draft_leaves_alone_a_running_listing_that_the_database_lacks(desk, fake, status):
    pilot = published(desk)
    pilot["status"] = status
    forget_listings(desk)
    assert "Stop that listing" in recruit(desk, "draft", "--places", 300, ok=False)
    assert (pilot["status"], pilot["total_available_places"]) == (status, 5)
    assert len(fake.books.listings) == 1


def test_a_draft_that_is_published_on_the_site_meanwhile_is_not_changed(desk, fake):
    pilot = drafted(desk)
    fake.calls.clear()
    recruit(desk, "draft")
    for moment in range(1, fake.calls.index("update") + 1):
        pilot["status"], fake.calls = "UNPUBLISHED", []
        fake.after_acting = lambda _, moment=moment: (
            len(fake.calls) == moment and pilot.update(status="ACTIVE")
        )
        said = recruit(desk, "draft", "--places", 300, ok=False)
        assert pilot["total_available_places"] == 5
    assert "was not changed" in said


def test_a_listing_that_the_database_lacks_can_be_stopped(desk):
    pilot = published(desk)
    forget_listings(desk)
    recruit(desk, "stop")
    assert pilot["status"] == "COMPLETED"


@pytest.mark.parametrize("service", ["mturk"])
def test_an_ended_hit_that_the_database_lacks_is_not_called_open(desk, fake):
    recruit(desk, "publish", "--yes")
    recruit(desk, "stop")
    forget_listings(desk)
    assert "Nothing was published" in recruit(desk, "publish", "--yes", ok=False)
    assert len(fake.books.listings) == 1
    assert "is open" in recruit(desk, "publish", "--yes")
    assert len(fake.books.listings) == 2


@pytest.mark.parametrize("status", ["RETURNED", "REJECTED"])
def test_a_full_listing_is_reopened_for_its_empty_places_alone(desk, fake, public_url, status):
    recruit_through(desk.lab.workspace, "exp1", "prolific", public_url, participants=3)
    study = published(desk, 3)
    desk.finish(0, 1, 2)
    study["status"] = "AWAITING REVIEW"
    assert "There is no draft" in recruit(desk, "publish", "--yes", ok=False)
    fake.work_of(fake.person(1)).status = status
    fake.books.funds_cents = 0  # The place is already paid for.
    assert "1 place at $1.00" in recruit(desk, "publish", input="n\n", ok=False)
    assert "publish exp1` reopens it" in recruit(desk, "draft", ok=False)
    recruit(desk, "publish", "--yes")
    assert (study["status"], study["total_available_places"]) == ("ACTIVE", 3)
    assert len(fake.books.listings) == 1


def test_a_full_pilot_with_a_return_does_not_hold_up_the_main_study(desk, fake):
    pilot = published(desk, 2)
    desk.finish(0, 1)
    pilot["status"], fake.work_of(fake.person(1)).status = "AWAITING REVIEW", "RETURNED"
    assert "59 places" in recruit(desk, "draft")
    recruit(desk, "publish", "--yes")
    assert [one["status"] for one in fake.books.listings.values()] == ["AWAITING REVIEW", "ACTIVE"]


def test_stopping_a_scheduled_study_makes_it_a_draft_again(desk):
    study = drafted(desk)
    study["status"] = "SCHEDULED"
    assert "cancels its schedule" in recruit(desk, "pause", ok=False)
    assert "already scheduled" in recruit(desk, "publish", "--yes", ok=False)
    assert "a draft again" in recruit(desk, "stop")
    assert study["status"] == "UNPUBLISHED"


def test_a_filter_set_stays_on_a_draft(desk, fake):
    study, fake.filter_sets["set1"] = drafted(desk), [[ADULTS]]
    study["filter_set_id"] = "set1"
    recruit(desk, "draft", "--places", 7)
    assert (study["filter_set_id"], study["total_available_places"]) == ("set1", 7)


def test_a_filter_sets_audience_and_the_blocklist_are_both_kept(desk, fake):
    pilot = published(desk)
    recruit(desk, "stop")
    main, fake.filter_sets["set1"] = drafted(desk), [[ADULTS], [MANDARIN]]
    main.update(filter_set_id="set1", filter_set_version=1, filters=[])
    recruit(desk, "draft")
    assert (main["filter_set_id"], main["filters"]) == (None, [ADULTS, blocking(pilot)])


def test_the_study_files_filters_replace_a_filter_set(desk, public_url):
    study = drafted(desk)
    study["filter_set_id"] = "set1"
    recruit_through(
        desk.lab.workspace, "exp1", "prolific", public_url, prolific={"filters": [MANDARIN]}
    )
    recruit(desk, "draft")
    assert (study["filter_set_id"], study["filters"]) == (None, [MANDARIN])


@pytest.mark.parametrize(
    "audience",
    [
        {"filters": [ADULTS, MANDARIN]},
        {"filters": [{"filter_id": "or", "selected_filters": [ADULTS, MANDARIN]}]},
        {"filter_set_id": "set1"},
    ],
)
def test_the_hourly_minimum_is_that_of_the_audience(desk, fake, audience):
    desk.lab.revise("exp1", duration_minutes=5.0)
    study, fake.filter_sets["set1"] = drafted(desk), [[MANDARIN]]
    study.update(audience)
    fake.filter_hourly_cents["mandarin"] = 2400
    assert "set pay.base_cents to 200" in recruit(desk, "publish", "--yes", ok=False)
    assert study["status"] == "UNPUBLISHED"


def test_failing_the_check_has_a_listed_code_type_that_is_no_ground_for_rejection(desk):
    types = [code["code_type"] for code in drafted(desk)["completion_codes"]]
    assert types == ["COMPLETED", "NO_CONSENT", "OTHER", "OTHER"]


@pytest.mark.parametrize("is_drafted_again", [False, True])
def test_a_draft_with_a_code_type_of_its_own_is_published_and_paid(desk, fake, is_drafted_again):
    study = drafted(desk)
    study["completion_codes"][2]["code_type"] = "FAILED_COMPREHENSION_CHECK"
    codes = [code["code"] for code in study["completion_codes"]]
    if is_drafted_again:
        recruit(desk, "draft")
    recruit(desk, "publish", "--yes")
    shown = desk.finish(0)
    desk.send()
    fake.settle()
    assert fake.received() == shown
    assert [code["code"] for code in study["completion_codes"]] == codes
