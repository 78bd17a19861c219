from pathlib import Path

import click

from hunchlab.cli.options import out_folder_option, workspace_option


@click.command()
@click.argument("study")
@out_folder_option
@click.option("--include-simulated", is_flag=True, help="Also export bots, marked as simulated.")
@workspace_option
def export(study: str, out: Path, include_simulated: bool, workspace: Path) -> None:
    """Write STUDY's trials.csv, participants.csv and codebook, under pseudonyms."""
    from hunchlab.cli.progress import progress_bar
    from hunchlab.experiments.wording import format_count
    from hunchlab.webapp.export import export_study
    from hunchlab.webapp.workspace import open_workspace

    with progress_bar("Exporting") as progress:
        done = export_study(
            open_workspace(workspace),
            study,
            out,
            include_simulated=include_simulated,
            progress=progress,
        )
    people, trials = format_count(done.participants, "participant"), f"{done.trials:,} trials"
    click.echo(f"Wrote {people} and {trials} of {done.study} to {out}.")
    if done.bots_left_out:
        bots = format_count(done.bots_left_out, "bot")
        click.echo(f"Left out {bots}. Add --include-simulated to export them.")
    if len(done.versions) > 1:
        click.echo(f"The study was edited while it ran. Its versions: {', '.join(done.versions)}.")
