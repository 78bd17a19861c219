"""Paying work that timed out, was asked back or has vanished, and waiting when told to."""

import time
from email.utils import formatdate

import pytest

mturk = pytest.mark.parametrize("service", ["mturk"])


def pay_up(desk, *options):
    said = desk.send(*options)
    desk.fake.settle()
    return said


def time_out(desk, *numbers):
    shown = desk.finish(*numbers, hand_in=False)
    for person in shown:
        desk.fake.work_of(person).status = "TIMED-OUT"
    return shown


@pytest.mark.parametrize("status", ["AWAITING REVIEW", "TIMED-OUT"])
def test_work_that_was_asked_back_is_held_until_it_is_approved_on_the_site(listed, fake, status):
    others, asked = listed.finish(0), listed.finish(1)
    work = fake.work_of(fake.person(1))
    work.status, work.return_requested = status, "2026-01-05T10:00:00Z"
    said = pay_up(listed, "--make-up")
    assert fake.received() == others
    assert f"{work.person} $1.80 {status.lower()}, return requested" in said
    fake.approve(work.person)
    pay_up(listed)
    assert fake.received() == others | asked


def test_unfinished_work_that_was_asked_back_is_still_listed(listed, fake):
    fake.accept(fake.person(0))
    work = fake.work_of(fake.person(0))
    work.status, work.return_requested = "AWAITING REVIEW", "2026-01-05T10:00:00Z"
    assert "no record here; awaiting review, return requested" in listed.pay()


@pytest.mark.parametrize("base_cents", [100, 130])
def test_someone_who_timed_out_is_approved_so_a_late_submission_adds_nothing(
    listed, fake, base_cents
):
    listed.change_pay(base_cents=base_cents)
    shown = time_out(listed, 0, 1) | listed.finish(2)
    pay_up(listed, "--make-up")
    for person in shown:
        fake.approve(person)  # As Prolific would, 21 days after they submit.
    pay_up(listed, "--make-up")
    assert fake.received() == shown
    assert listed.balance() == (sum(shown.values()), 0, 0)


@pytest.mark.parametrize("base_cents", [90, 100, 130])
def test_a_refused_approval_becomes_a_bonus_after_a_second_question(listed, fake, base_cents):
    listed.change_pay(base_cents=base_cents)
    shown, fake.approves_timed_out = time_out(listed, 0, 1), False
    said = listed.pay("--send", "--make-up", input="y\nn\n", ok=False)
    fake.settle()
    assert "would not approve 2 people" in said
    assert fake.received() == {one: cents - min(base_cents, 100) for one, cents in shown.items()}
    pay_up(listed, "--make-up")
    pay_up(listed, "--make-up")
    assert fake.received() == shown
    assert listed.balance() == (sum(shown.values()), 0, 0)


def test_someone_who_submits_just_after_the_refusal_gets_no_base_pay_as_a_bonus(listed, fake):
    shown, work = time_out(listed, 0), fake.work_of(fake.person(0))
    fake.approves_timed_out = False
    fake.after_acting = lambda name: name == "pay" and setattr(work, "status", "AWAITING REVIEW")
    pay_up(listed, "--make-up")
    fake.approve(work.person)
    assert fake.received() == shown


def test_an_approval_whose_reply_is_lost_is_not_made_up_as_well(listed, fake):
    shown = time_out(listed, 0)
    fake.faults["approve_one"] = "400 after acting"
    pay_up(listed, "--make-up")
    assert not fake.faults
    assert fake.received() == shown


def test_someone_who_timed_out_and_was_paid_by_hand_is_not_approved(listed, fake):
    shown, person = time_out(listed, 0), fake.person(0)
    fake.pay_bonus(person, 190)
    assert "(other-bonus): 1 person" in pay_up(listed, "--make-up")
    listed.pay("--mark-paid", person, "--yes")
    pay_up(listed, "--make-up")
    assert fake.received() == shown


@pytest.mark.parametrize("as_date", [False, True])
def test_no_call_comes_before_the_time_that_prolific_names(listed, fake, as_date):
    times = []
    fake.after_acting = lambda name: name == "submissions" and times.append(time.time())
    until = int(time.time()) + 2
    fake.faults["submissions"] = "429"
    fake.retry_after = formatdate(until, usegmt=True) if as_date else "1"
    listed.pay()
    assert times[1] >= (until if as_date else times[0] + 1) - 0.01


def test_a_long_wait_is_left_to_the_researcher(listed, fake):
    fake.faults["submissions"], fake.retry_after = "429", "3600"
    assert "Run this again after that" in listed.pay(ok=False)
    assert fake.calls.count("submissions") == 1


def test_a_call_that_pays_is_not_repeated_even_after_the_wait(listed, fake):
    listed.finish(0)
    fake.faults["pay"], fake.retry_after = "429 after acting", "1"
    assert "asked for a wait of 1 s" in listed.send(ok=False)
    assert fake.calls.count("pay") == 1


@mturk
@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_hit_that_was_disposed_of_holds_up_nobody_else(desk, fake, is_forgotten):
    desk.open_listing(participants=3)
    shown = desk.finish(0, 1)
    pay_up(desk)
    desk.finish(2)
    desk.run("recruit", "stop", "exp1")
    desk.open_listing(participants=3)
    shown |= desk.finish(3, 4, 5)
    old = next(iter(fake.books.listings))
    fake.books.listings[old]["HITStatus"] = "Disposed"
    if is_forgotten:
        del fake.books.listings[old]
    said = pay_up(desk)
    assert fake.received() == shown
    assert "(held): 1 person" in said
    assert "MTurk has disposed of" in said
    assert "3 approved" in desk.run("recruit", "show", "exp1")


@mturk
def test_the_ledger_can_be_settled_once_every_hit_is_disposed_of(listed, fake):
    listed.finish(0)
    fake.books.listings.clear()
    listed.pay("--mark-paid", "held", "--yes")
    assert listed.balance() == (190, 0, 0)


@mturk
@pytest.mark.parametrize("fault", ["lost reply", "lost request"])
def test_a_bonus_that_is_resent_before_it_shows_is_paid_once(listed, fake, wait_an_hour, fault):
    shown, fake.keeps_tokens = listed.finish(0), True
    fake.faults["pay"] = fault
    listed.send(ok=False)
    wait_an_hour()
    pay_up(listed, "--resend", "unknown")
    pay_up(listed)
    assert fake.received() == shown
    assert listed.balance() == (190, 0, 0)
