"""What `hunchlab pay` prints, and what it asks before it acts."""

from collections.abc import Collection, Sequence
from pathlib import Path

import click

from hunchlab.cli.progress import progress_bar
from hunchlab.errors import HunchlabError
from hunchlab.experiments.wording import format_money
from hunchlab.webapp.payments.holds import HELD, is_held
from hunchlab.webapp.payments.items import Item
from hunchlab.webapp.payments.lists import check_name, export_list, exportable, listing_of
from hunchlab.webapp.payments.payroll import Payroll, totals
from hunchlab.webapp.payments.sending import Payout, prepare_payout
from hunchlab.webapp.payments.statement import Group
from hunchlab.webapp.store.copies import now_ms

MAX_PROBLEMS = 5
ANSWER_WITHIN_MINUTES = 10


class Dialogue:
    def __init__(self, payroll: Payroll, *, is_confirmed: bool) -> None:
        self._payroll = payroll
        self._is_confirmed = is_confirmed
        self._recruiter = payroll.service.label
        if notice := payroll.service.notice:
            click.echo(click.wrap_text(notice) + "\n", err=True)

    def report(self, *, folded: Collection[str] = ()) -> None:
        """Print each group, without the names in those `folded`, and then the totals."""
        statement = self._payroll.statement()
        for group in statement.groups():
            _print_group(group, with_names=group.name not in folded)
        if not statement.balances:
            click.echo(f"Nobody has finished {self._payroll.study.name} yet. Bots are never paid.")
        for balance in statement.balances:
            earned, paid, pending, owed = (
                format_money(getattr(balance, f"{name}_cents"), balance.currency)
                for name in ("earned", "paid", "pending", "owed")
            )
            click.echo(
                f"{_people(balance.people)} earned {earned}: {paid} paid, "
                f"{pending} sent but unconfirmed, {owed} owed."
            )
        with self._payroll.store.reading() as db:
            if is_held(db):
                click.echo(f"\n{click.wrap_text(HELD)}")

    def send(self, resend: Sequence[str]) -> None:
        payout = self._prepare(self._payroll.payable(resend))
        problems = payout.problems
        try:
            self._pay(payout)
            if payout.unapproved:
                self._pay_unapproved(payout.unapproved, problems)
        except HunchlabError as error:
            problems.append(str(error))
        self.report(folded=["queued"])
        if self._payroll.has_wrong_currency():
            problems.append("Those who earned another currency than the account's are held.")
        if problems:
            raise HunchlabError("\n".join(list(dict.fromkeys(problems))[:MAX_PROBLEMS]))

    def export(self, path: Path, resend: Sequence[str]) -> None:
        items = exportable(self._payroll, self._payroll.payable(resend))
        if items:
            check_name(self._payroll, items, path)
            self._payroll.check_cap(items)
            _warn_of_repeats(items)
            self._confirm(f"Write {_amounts(items)} to {path}, and record it as sent?")
            export_list(self._payroll, items, path)
            listing = listing_of(items[0])
            where = f", for the listing {listing}" if listing else ""
            click.echo(f"Wrote {path}{where}. Pay from it once only: no later list repeats it.\n")
        else:
            click.echo("Nothing is ready to put on a list, so none was written.\n")
        self.report(folded=["exported"])

    def mark_paid(self, names: Sequence[str]) -> None:
        items = self._payroll.unsettled(names)
        self._confirm(f"Record {_amounts(items)} as paid? It cannot be undone.")
        self._payroll.settle(items, "paid")
        self.report()

    def write_off(self, names: Sequence[str]) -> None:
        items = self._payroll.unsent(names)
        self._confirm(f"Write off {_amounts(items)}?")
        self._payroll.settle(items, "written_off")
        self.report()

    def _prepare(self, items: Sequence[Item]) -> Payout:
        with progress_bar("Getting quotes"):
            return prepare_payout(self._payroll, items)

    def _pay(self, payout: Payout) -> None:
        if not payout.batches:
            click.echo("Nothing is ready to send.\n")
            return
        self._describe(payout)
        self._confirm(f"Pay this through {self._recruiter}? It cannot be undone.")
        with progress_bar("Paying") as progress:
            payout.send(progress)

    def _pay_unapproved(self, refused: Sequence[Item], problems: list[str]) -> None:
        click.echo(
            f"{self._recruiter} would not approve {_people(len(refused))} who timed out. "
            "Their base pay can go as a bonus."
        )
        # They may have submitted, or been approved, since the records were read.
        with progress_bar("Asking the recruiter") as progress:
            self._payroll.reconcile(progress)
        payout = self._prepare(self._payroll.instead_of_approval(refused))
        try:
            self._pay(payout)
        finally:
            problems += payout.problems

    def _describe(self, payout: Payout) -> None:
        currency = payout.account.currency()
        held = "from the funds held for the study" if payout.account.tells_fees else "plus fees"
        sources = {"submitted": held, "timed_out": "who timed out, plus fees"}
        for status, source in sources.items():
            if approvals := [one for one in payout.approvals if one.status == status]:
                rewards = format_money(sum(one.listing.reward_cents for one in approvals), currency)
                click.echo(f"Approvals: {rewards} to {_people(len(approvals))}, {source}.")
        if payout.quotes:
            items = [item for batch in payout.batches if batch.quote for item in batch.items]
            total = format_money(sum(quote.total_cents for quote in payout.quotes), currency)
            fees = f"{total} with fees" if payout.account.tells_fees else "plus fees"
            click.echo(f"Bonuses: {_amounts(items)}, {fees}.")
        _warn_of_repeats([item for batch in payout.batches for item in batch.items])

    def _confirm(self, question: str) -> None:
        if self._is_confirmed:
            click.echo(f"{question} Yes.")
        else:
            asked_at = now_ms()
            click.confirm(question, abort=True)
            if now_ms() - asked_at > ANSWER_WITHIN_MINUTES * 60_000:
                raise HunchlabError(
                    "Nothing was done, since people may have been paid on the recruiter's site "
                    "while this waited. Run it again."
                )
        click.echo()


def _warn_of_repeats(items: Sequence[Item]) -> None:
    if repeats := [item for item in items if item.is_pending]:
        click.echo(
            f"This repeats {_amounts(repeats)}. If the earlier payment also arrives, they are paid "
            "twice."
        )


def _print_group(group: Group, *, with_names: bool) -> None:
    people = _people(len({(line.participant, line.recruiter_id) for line in group.lines}))
    click.secho(f"{group.title} ({group.name}): {people}", bold=True)
    id_width = max(len(line.recruiter_id or "") for line in group.lines)
    for line in group.lines if with_names else []:
        money, name = format_money(line.cents, line.currency), line.recruiter_id or ""
        click.echo(f"  {line.participant:<15}  {name:<{id_width}} {money:>8}  {line.note}".rstrip())
    click.echo(click.wrap_text(group.advice, initial_indent="  ", subsequent_indent="  ") + "\n")


def _amounts(items: Sequence[Item]) -> str:
    sums = " and ".join(format_money(cents, name) for name, cents in totals(items).items())
    return f"{sums} for {_people(len({item.debt.identity for item in items}))}"


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"
