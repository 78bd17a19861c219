"""Lists to paste into a recruiter's site or to pay from by hand. They enter the ledger too."""

import csv
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hunchlab.errors import HunchlabError
from hunchlab.experiments.columns import spreadsheet_text
from hunchlab.experiments.services.service import Service
from hunchlab.webapp.payments.items import Item
from hunchlab.webapp.payments.payroll import Payroll
from hunchlab.webapp.payments.statement import recruiter_id
from hunchlab.webapp.recruiters.account import decimal

MESSAGE = "Your bonus for the study. Thank you."


def exportable(payroll: Payroll, items: Sequence[Item]) -> list[Item]:
    """Those of the payable `items` that a list can hold.

    A recruiter that approves work pays the base itself, and someone erased has no name to list.
    A list is pasted into one listing, which would refuse the people of another.
    """
    fitting = [
        item
        for item in items
        if item.part == "bonus" or not payroll.service.approves
        if item.record or item.debt.participant
    ]
    return [item for item in fitting if listing_of(item) == listing_of(fitting[0])]


def listing_of(item: Item) -> str | None:
    return item.record.submission.listing.id if item.record else None


def check_name(payroll: Payroll, items: Sequence[Item], path: Path) -> None:
    """Refuse a file that exists, or the name of another list that is not known to be paid."""
    if path.exists():
        raise HunchlabError(f"{path} exists, and may be a list not yet paid. Name a new file.")
    replaced = {item.payment for item in items}
    others = (item for item in payroll.statement().items if item.payment not in replaced)
    if any(item.list_name == path.name for item in others):
        raise HunchlabError(
            f"An earlier list is called {path.name}. Name a new file or, if that list is paid, "
            f"first use --mark-paid {path.name}."
        )


def export_list(payroll: Payroll, items: Sequence[Item], path: Path) -> None:
    """Write a row for each person, none of whom will be on a later list or be sent the money.

    The list is whole and on disk before the ledger changes, and has its name only afterwards.
    """
    people = defaultdict(list)
    for item in items:
        people[item.debt.identity].append(item)
    rows = _rows(payroll.service, list(people.values()))
    attempts = [item.attempt("list", "exported", path.name) for item in items]
    attempts = [replace(attempt, place=str(path.resolve())) for attempt in attempts]
    path.touch(mode=0o600, exist_ok=False)  # So that no other list can take the name meanwhile.
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".list-") as scratch:
            draft = Path(scratch) / path.name
            _write(draft, rows)
            payroll.claim(items, attempts)
            draft.replace(path)
    finally:
        if not path.stat().st_size:
            path.unlink()


def _write(path: Path, rows: list[list[str]]) -> None:
    path.touch(mode=0o600)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
        file.flush()
        os.fsync(file.fileno())


def _rows(service: type[Service], people: list[list[Item]]) -> list[list[str]]:
    if not service.list_has_header:
        return [_id_and_amount(items) for items in people]
    if service.approves:
        return [["id", "amount", "message"], *([*_id_and_amount(i), MESSAGE] for i in people)]
    rows = [["id", "amount", "currency", "completion_code"]]
    for items in people:
        debt = items[0].debt
        rows.append([*_id_and_amount(items), debt.currency, debt.completion_code or ""])
    return rows


def _id_and_amount(items: list[Item]) -> list[str]:
    name = recruiter_id(items[0].debt, items[0].record) or ""
    return [spreadsheet_text(name), decimal(sum(item.cents for item in items))]
