"""The words with which `erase` asks and reports."""

from collections.abc import Iterator
from datetime import UTC, datetime

from hunchlab.experiments.services.registry import SERVICES
from hunchlab.experiments.wording import format_count, format_money
from hunchlab.webapp.data.erasure import Holdings
from hunchlab.webapp.store.copies import now_ms


def money_lines(held: Holdings) -> Iterator[str]:
    yield "Money still owed:" if held.unpaid else "No money is owed."
    for debt in held.unpaid:
        advice = f"`hunchlab pay {debt.study}` can still pay it afterwards"
        # An account lists its participants, whom `pay` then recognises by the keyed hash.
        if (service := SERVICES[debt.recruiter]).account is None:
            advice = "settle it yourself: once erased, they are in no list of whom to pay"
        amount = format_money(debt.cents, debt.currency)
        yield f"  {debt.study}: {amount} through {service.label}; {advice}"


def run_lines(held: Holdings) -> Iterator[str]:
    for run in held.runs:
        yield f"  {run.study}: {run.participant}, {format_count(run.trials, 'trial')}"


def receipt_lines(held: Holdings) -> Iterator[str]:
    if held.runs:
        yield f"Erased on {_moment(now_ms())}, with their ID and all that they typed:"
        yield from run_lines(held)
        yield "Kept: a keyed hash of the ID and the amounts earned and paid, against repeats."
    else:
        yield "This person's runs had already been erased, or were lost in a restore."
    if held.copies:
        yield "These copies were made since they enrolled. Delete each, or make it again:"
    elif held.runs:
        yield "No export, report, pay list or backup has been made since they enrolled."
    for copy in held.copies:
        of_study = f" of {copy.study}" if copy.study else ""
        yield f"  {_moment(copy.made_at)}  {copy.kind}{of_study}: {copy.place}"
    if any(copy.kind == "pay list" for copy in held.copies):
        yield "Do not make a pay list again: once it is paid, delete it or their row."


def _moment(ms: int) -> str:
    return f"{datetime.fromtimestamp(ms / 1000, UTC):%Y-%m-%d %H:%M} UTC"
