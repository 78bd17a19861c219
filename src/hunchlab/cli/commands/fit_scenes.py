"""`hunchlab fit-scenes`."""

from pathlib import Path

import click

from hunchlab.cli.options import EXISTING_FILE, NEW_FILE, WholeNumbers, seed_option


@click.command("fit-scenes")
@click.argument("corpus", type=EXISTING_FILE)
@click.option("--out", type=NEW_FILE, required=True, help="The model file to write.")
@click.option(
    "--topics",
    type=WholeNumbers(),
    help="Numbers of topics to compare on held-out scenes.  [default: 10,20,30,50,80]",
)
@click.option(
    "--stop-list",
    metavar="NAMES",
    help='Objects to leave out, or "" for none.  [default: wall,floor,ceiling,sky]',
)
@seed_option
def fit_scenes(
    corpus: Path, out: Path, topics: list[int] | None, stop_list: str | None, seed: int
) -> None:
    """Fit a scene model to CORPUS, a table with the columns scene and object."""
    from hunchlab.analysis.modeling.corpus import fit_scenes as fit
    from hunchlab.cli.progress import progress_bar
    from hunchlab.model.scenes.lda import STOP_LIST, TOPIC_COUNTS

    left_out = STOP_LIST if stop_list is None else list(filter(None, stop_list.split(",")))
    with progress_bar("Fitting topics") as progress:
        model = fit(
            corpus,
            out,
            topics=topics or TOPIC_COUNTS,
            stop_list=left_out,
            seed=seed,
            progress=progress,
        )
    n_topics, scores = len(model.counts), dict(model.about["held_out"])
    for count, score in scores.items():
        click.echo(f"{count:>4} topics: held-out log-likelihood {score:.4f} per pair of objects")
    if scores and n_topics == max(scores):
        click.echo("The largest number did best, so a larger one in --topics may do better still.")
    click.echo(
        f"Wrote {out}: {n_topics} topics over {len(model.objects):,} objects, "
        f"from {model.about['scenes']:,} scenes. To use it, set `scenes` under [model] in a study."
    )
