from pathlib import Path

import click

from hunchlab.cli.options import workspace_option


@click.command()
@click.argument("name", metavar="ID")
@click.option("--yes", is_flag=True, help="Erase without asking.")
@workspace_option
def erase(name: str, yes: bool, workspace: Path) -> None:
    """Erase a person from every study, and print a receipt.

    ID is their recruiter ID, their pseudonym or their own completion code.
    """
    from hunchlab.cli.erasure_receipt import money_lines, receipt_lines, run_lines
    from hunchlab.webapp.data.erasure import erase_person, find_person
    from hunchlab.webapp.data.replay import open_current
    from hunchlab.webapp.signing import Signatures
    from hunchlab.webapp.store.copies import list_unlisted
    from hunchlab.webapp.store.history import recording
    from hunchlab.webapp.store.scrub import scrub
    from hunchlab.webapp.workspace import open_workspace

    opened = open_workspace(workspace)
    with open_current(opened) as store:
        try:
            with store.reading() as db:
                held = find_person(db, Signatures(opened.secrets), name)
            if held.runs and not yes:
                # The question goes to standard error, so that the receipt alone can be saved.
                click.echo("\n".join([*money_lines(held), "Runs:", *run_lines(held)]), err=True)
                click.confirm("Erase this person for good?", abort=True, err=True)
            list_unlisted(store, opened.folder)
            with recording(store, opened.folder, "erasure", "copy"):
                held = erase_person(store, held.identity)
            click.echo("\n".join([*money_lines(held), *receipt_lines(held)]))
        finally:
            scrub(store)  # Also when nobody is found: an earlier erasure may have been cut short.
    if store.is_sqlite:
        click.echo("The database's file was rebuilt, and its journal emptied.")
    else:
        click.echo("PostgreSQL keeps deleted rows for a time in its files, logs and backups.")
