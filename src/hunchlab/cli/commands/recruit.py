from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hunchlab.cli.options import workspace_option

if TYPE_CHECKING:
    from hunchlab.experiments.study import Study
    from hunchlab.recruiting import Campaign
    from hunchlab.webapp.recruiters.account import Listing
    from hunchlab.webapp.workspace import Workspace

study_argument = click.argument("study")
places_option = click.option(
    "--places",
    type=click.IntRange(min=1),
    metavar="N",
    help="People to recruit, such as 5 for a pilot.  [default: recruitment.participants]",
)


@click.group()
def recruit() -> None:
    """Draft, publish, pause, stop or show a study on Prolific or MTurk."""


@recruit.command()
@study_argument
@places_option
@workspace_option
def draft(study: str, places: int | None, workspace: Path) -> None:
    """Make or update STUDY's unpublished draft, and show its cost. This spends nothing."""
    with _campaign(study, workspace) as campaign:
        _recover(campaign)
        offer, listing = campaign.draft(places)
        if listing:
            click.echo(f"Drafted {study} on {campaign.recruiter} as {listing.id}.\n")
        else:
            click.echo(f"{campaign.recruiter} keeps no drafts. This is what would be published.\n")
        _table({"Link": offer.url} | campaign.describe_cost(offer.reward_cents, offer.places))
        arguments = study if listing else f"{study} --places {offer.places}"
        next_step = f"`hunchlab recruit publish {arguments}` checks it, and asks before it spends."
        click.echo(f"\n{click.wrap_text(campaign.pay_fault(listing) or next_step)}")


@recruit.command()
@study_argument
@places_option
@click.option("--yes", is_flag=True, help="Confirm without being asked.")
@workspace_option
def publish(study: str, places: int | None, yes: bool, workspace: Path) -> None:
    """Check STUDY's link, currency, pay and funds, then open it, resume it or refill it."""
    with _campaign(study, workspace) as campaign:
        if published_before := {one.state for one in _recover(campaign)} - {"draft"}:
            if "open" in published_before:
                return
            raise click.ClickException("Nothing was published. If you want more, run this again.")
        offer, listing = campaign.prepare(places)
        is_refill = listing is not None and listing.state == "full"
        cost = "Reopening it to replace those who left costs" if is_refill else "In all it costs"
        click.echo(f"The link, the currency and the pay of {study} are in order. {cost}:\n")
        _table(campaign.describe_cost(offer.reward_cents, offer.places))
        if not yes:
            click.confirm(f"\nPublish it on {campaign.recruiter}?", abort=True)
        published = campaign.publish(offer, listing)
        click.echo(f"\n{study} is open on {campaign.recruiter} as {published.id}.")


@recruit.command()
@study_argument
@workspace_option
def pause(study: str, workspace: Path) -> None:
    """Stop offering STUDY until it is published again. Those under way can finish."""
    with _campaign(study, workspace) as campaign:
        _recover(campaign)
        if (listing := campaign.running()).state == "scheduled":
            raise click.ClickException(
                f"{study} has not opened yet. `hunchlab recruit stop {study}` cancels its schedule."
            )
        if listing.state != "paused":
            campaign.account.pause(listing)
        click.echo(f"{study} is paused. `hunchlab recruit publish {study}` resumes it.")


@recruit.command()
@study_argument
@workspace_option
def stop(study: str, workspace: Path) -> None:
    """End STUDY's listing. Those under way can finish, so keep the server running."""
    with _campaign(study, workspace) as campaign:
        _recover(campaign)
        listing = campaign.running()
        campaign.account.stop(listing)
        if listing.state == "scheduled":
            click.echo(f"{study} will not open as scheduled, and is a draft again.")
        else:
            click.echo(f"{study} takes nobody new. `hunchlab pay {study}` shows who is owed.")


@recruit.command()
@study_argument
@click.argument("listing")
@workspace_option
def adopt(study: str, listing: str, workspace: Path) -> None:
    """Manage and pay through LISTING, the ID of a study or HIT made on the recruiter's site."""
    with _campaign(study, workspace) as campaign:
        click.echo(f"{campaign.adopt(listing).id} is now a listing of {study}.")


@recruit.command()
@study_argument
@workspace_option
def show(study: str, workspace: Path) -> None:
    """Show STUDY's entry link and codes, and each listing's state, submissions and cost."""
    from hunchlab.recruiting import describe_setup, is_listed, open_campaign

    opened, loaded = _load(study, workspace)
    _table(describe_setup(opened, loaded))
    if is_listed(opened, loaded):
        with open_campaign(opened, loaded) as campaign:
            for lines in campaign.describe_listings():
                click.echo()
                _table(lines)


def _load(study: str, workspace: Path) -> tuple["Workspace", "Study"]:
    from hunchlab.experiments.loading import load_study
    from hunchlab.webapp.workspace import open_workspace

    opened, loaded = open_workspace(workspace), load_study(study, workspace)
    if notice := loaded.recruitment.rules.notice:
        click.echo(click.wrap_text(notice) + "\n", err=True)
    return opened, loaded


def _campaign(study: str, workspace: Path) -> AbstractContextManager["Campaign"]:
    from hunchlab.recruiting import open_campaign

    return open_campaign(*_load(study, workspace))


def _recover(campaign: "Campaign") -> list["Listing"]:
    lost = campaign.recover()
    for listing in lost:
        click.echo(
            f"{campaign.recruiter} already has {listing.id} ({listing.state}) for "
            f"{campaign.study.name}. The database lacked it, and now records it."
        )
    return lost


def _table(lines: dict[str, str]) -> None:
    width = max(map(len, lines)) + 2
    for label, value in lines.items():
        click.echo(f"  {label:<{width}}{value}")
