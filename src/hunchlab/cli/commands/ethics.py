from pathlib import Path

import click

from hunchlab.cli.options import NEW_FILE, workspace_option


@click.command()
@click.argument("study")
@click.option("--out", type=NEW_FILE, help="The HTML file to write.  [default: STUDY-ethics.html]")
@workspace_option
def ethics(study: str, out: Path | None, workspace: Path) -> None:
    """Write a printable page of STUDY's screens and stored fields."""
    from hunchlab.experiments.loading import load_study
    from hunchlab.webapp.console.ethics import ethics_page

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("Name an .html file. Print that to get a PDF.", param_hint="--out")
    loaded = load_study(study, workspace)
    out = out or Path(f"{loaded.name}-ethics.html")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(ethics_page(loaded), encoding="utf-8")
    click.echo(f"Wrote {out}. Open it in a browser, and print it to get a PDF.")
