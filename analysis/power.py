"""`power`: how often each planned test rejects, over simulations of the study's real design."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy import special

from hunchlab.analysis.data.reading import Data
from hunchlab.analysis.data.variables import variables_of
from hunchlab.analysis.simulation.pilot import estimate_simulation
from hunchlab.analysis.simulation.rejections import (
    KEYS,
    TESTS,
    Asked,
    narrowed,
    simulate_tests,
)
from hunchlab.analysis.simulation.sample_size import smallest_size
from hunchlab.analysis.simulation.simulator import choose_source
from hunchlab.analysis.study_model import describe_model, load_study
from hunchlab.analysis.workers import workers
from hunchlab.errors import HunchlabError
from hunchlab.experiments.hypotheses import as_texts, distinct
from hunchlab.experiments.section import suggest
from hunchlab.experiments.study import Study
from hunchlab.model.registry import with_loaded_files
from hunchlab.progress import Progress, no_progress

ALPHA = 0.05
MAX_PARTICIPANTS = 100_000
MAX_SIMULATIONS = 100_000
# Simulations are drawn together, up to this many of them or of their trials.
BATCH, BATCH_TRIALS = 25, 100_000
# A process takes about as long to start as this many simulations take to run, or this many that
# fit several models or a logistic one.
SIMULATIONS_PER_PROCESS, SLOW_PER_PROCESS = 150, 20
# Enough people to meet every cell of a design.
PROBE_PER_GROUP = 20
# A search's default ceiling, and about how many sizes it tries.
SEARCH_UP_TO, USUAL_SEARCH = 2_000, 8
# A size is settled by its first simulations if they are this many standard errors off the target.
FIRST_LOOK, CLEAR_SES = 50, 3


def power(
    study: Study | str | Path,
    participants: int | Iterable[int] = (),
    *,
    target: float | None = None,
    hypotheses: str | Iterable[str] = (),
    terms: str | Iterable[str] = (),
    tests: str | Iterable[str] = (),
    simulations: int = 400,
    out: str | Path | None = None,
    seed: int = 0,
    pilot: Data | None = None,
    model: str | Path | None = None,
    hidden: int | None = None,
    samples: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Power at α = .05, its Monte Carlo error and the cost, for each sample size and test.

    With a `target` power, the sizes are those that a search tried, up to the largest of any
    `participants`, and `smallest` marks the first at which every test reached it. `hypotheses` are
    added to the plan's; they, `terms` and `tests` narrow what is run.

    Judgments come from the `pilot`'s estimates, or else as in `simulate`. A test that cannot be
    run counts as not rejecting. The result is the same for any `jobs` or Dask `scheduler`.
    """
    sizes = sorted(set(participants if isinstance(participants, Iterable) else [participants]))
    _check_limits(sizes, simulations, target)
    if pilot is not None and model is not None:
        raise HunchlabError("A pilot replaces the model. Give one of the two.")
    study = _with_source(load_study(study, model=model), pilot, hidden, samples)
    added = [each.text for each in distinct(as_texts(hypotheses))]
    study = study.revised(analysis=study.analysis.with_hypotheses(added).model_dump())
    asked = _asked(study, added, as_texts(terms), as_texts(tests), searching=target is not None)
    asked = narrowed(study, asked, PROBE_PER_GROUP * len(study.timeline.groups))
    write = None if out is None else _writer(Path(out))
    n_sizes = len(sizes) if target is None else USUAL_SEARCH
    with workers(jobs, scheduler, useful=n_sizes * simulations // _per_process(study)) as run:
        done, task = 0, with_loaded_files(simulate_tests)

        def outcomes(sizes: Sequence[int], numbers: range) -> pd.DataFrame:
            nonlocal done
            batches = [(size, own) for size in sizes for own in _batches(study, size, numbers)]
            results = run(joblib.delayed(task)(study, asked, *each, seed) for each in batches)
            found = []
            for result, (_, own) in zip(results, batches, strict=True):
                found.append(result)
                done += len(own)
                progress(done, max(done, n_sizes * simulations))
            return pd.concat(found)

        if target is None:
            table = _summarise(outcomes(sizes, range(simulations)), simulations)
        else:
            step, most = len(study.timeline.groups), max(sizes, default=SEARCH_UP_TO)
            table = _search(outcomes, target, simulations, step, most)
    table = table.assign(
        currency=study.pay.currency,
        source=_describe_source(study, from_pilot=pilot is not None),
        seed=seed,
    )
    if write:
        write(table)
    return table


def _writer(out: Path) -> Callable[[pd.DataFrame], None]:
    # Matplotlib is imported here, while the workers start, and they do not load it.
    from hunchlab.analysis.report.plots.power_figure import draw_power
    from hunchlab.analysis.report.plots.style import save_figure

    def write(table: pd.DataFrame) -> None:
        save_figure(draw_power(table), out, "power", simulated=True)
        table.to_csv(out / "power.csv", index=False)

    return write


def _per_process(study: Study) -> int:
    tests = set(study.analysis.tests)
    is_logistic = "mixed_model" in tests and variables_of(study).is_binary
    is_slow = is_logistic or tests & {"likelihood_ratios", "speed_split"}
    return SLOW_PER_PROCESS if is_slow else SIMULATIONS_PER_PROCESS


def _batches(study: Study, size: int, numbers: range) -> list[range]:
    step = min(BATCH, max(1, BATCH_TRIALS // (size * study.timeline.n_trials)))
    return [numbers[start : start + step] for start in range(0, len(numbers), step)]


def describe_search(table: pd.DataFrame, target: float) -> str:
    """What a search found, or else which test fell furthest short."""
    if table["smallest"].any():
        size = table["participants"][table["smallest"]].iloc[0]
        return f"{size:,} participants is the smallest sample found with a power of {target:g}."
    largest = table[table["participants"] == table["participants"].max()]
    worst = largest.loc[largest["power_holm"].idxmin()]
    return (
        f"No sample up to {worst['participants']:,} reaches a power of {target:g}: the "
        f"{worst['test']} of {worst['term']} has {worst['power_holm']:.2f}. Its effect may be "
        "too small, or vary by item, which only more items overcome. Choose the tests with --term "
        "and --test, or raise --participants."
    )


def _describe_source(study: Study, *, from_pilot: bool) -> str:
    """The assumptions behind a study's simulated judgments, in a line."""
    stated = study.simulation
    if study.model is not None and not stated.means:
        return f"the model, with {describe_model(study)}, and no differences between people"
    means = ", ".join(f"{name} {mean:.3g}" for name, mean in stated.means.items())
    sds = ", ".join(f"{name} {round(sd, 2):.3g}" for name, sd in stated if name.endswith("_sd"))
    origin = "the pilot’s" if from_pilot else "the stated"
    return f"{origin} means {means}; {sds}{'; same_items' * stated.same_items}"


def _asked(
    study: Study, added: list[str], terms: list[str], tests: list[str], *, searching: bool
) -> Asked:
    """A search that names no term is for the plan's hypotheses, if it has any."""
    kinds = {name.casefold().replace("-", " "): name for name in TESTS}
    for name in tests:
        if name.casefold().replace("-", " ") not in kinds:
            raise HunchlabError(f"{name!r} is not a kind of test. {suggest(name, TESTS)}")
    planned = distinct(study.analysis.hypotheses)
    wanted = distinct(added) if added or terms or not searching else planned
    return Asked(
        tuple(kinds[name.casefold().replace("-", " ")] for name in tests) or TESTS,
        [*terms, *(each.text for each in planned if each in wanted)],
    )


def _check_limits(sizes: Sequence[int], simulations: int, target: float | None) -> None:
    if not sizes and target is None:
        raise HunchlabError("Give participants, as sizes to try, or a target power such as 0.8.")
    if target is not None and not ALPHA < target < 1:
        raise HunchlabError(
            f"The target is {target:g}. Give a power between 0.05 and 1, as in 0.8."
        )
    if sizes and (sizes[0] < 2 or sizes[-1] > MAX_PARTICIPANTS):
        raise HunchlabError(f"Give participants as sizes from 2 to {MAX_PARTICIPANTS:,}.")
    if not 1 <= simulations <= MAX_SIMULATIONS:
        raise HunchlabError(f"Give simulations as a number from 1 to {MAX_SIMULATIONS:,}.")


def _with_source(
    study: Study, pilot: Data | None, hidden: int | None, samples: int | None
) -> Study:
    if pilot is not None:
        if hidden is not None or samples is not None:
            raise HunchlabError("A pilot replaces the model. Give it, or hidden and samples.")
        return study.revised(simulation=estimate_simulation(study, pilot))
    study = choose_source(study, hidden=hidden, samples=samples)
    if study.model is None and not study.simulation.means:
        middle = 0.5 if variables_of(study).is_binary else 50
        means = ", ".join(f"{name} = {middle}" for name in study.condition_names or ["all"])
        raise HunchlabError(
            f"{study.name} does not say what effect to expect. Give a pilot's trials, name a "
            f"model with --model, or add [simulation] with means = {{ {means} }} and change those "
            "numbers."
        )
    return study


def _search(
    outcomes: Callable[[Sequence[int], range], pd.DataFrame],
    target: float,
    simulations: int,
    step: int,
    most: int,
) -> pd.DataFrame:
    """The sizes that were tried. One far from the target gets few simulations."""
    tried = {}

    def is_enough(size: int) -> bool:
        n_first = min(FIRST_LOOK, simulations)
        first = outcomes([size], range(n_first))
        tried[size] = _summarise(first, n_first)
        weakest = tried[size]["power_holm"].min()
        is_clear = abs(weakest - target) > CLEAR_SES * np.sqrt(target * (1 - target) / n_first)
        if n_first < simulations and not is_clear:
            rest = outcomes([size], range(n_first, simulations))
            tried[size] = _summarise(pd.concat([first, rest]), simulations)
        return bool(tried[size]["power_holm"].min() >= target)

    found = smallest_size(is_enough, step, most)
    table = pd.concat([tried[size] for size in sorted(tried)], ignore_index=True)
    return table.assign(target=target, smallest=table["participants"] == found)


def _summarise(outcomes: pd.DataFrame, simulations: int) -> pd.DataFrame:
    groups = outcomes.assign(
        rejected=outcomes["p"] < ALPHA, after_holm=outcomes["p_holm"] < ALPHA
    ).groupby(KEYS, sort=False)
    hits = groups["rejected"].sum()
    share = hits / simulations
    # Clopper and Pearson's interval, which keeps its width at a power of 0 or 1.
    ci_low = special.betaincinv(hits, simulations - hits + 1, 0.025).where(hits > 0, 0)
    ci_high = special.betaincinv(hits + 1, simulations - hits, 0.975).where(share < 1, 1)
    table = pd.DataFrame(
        {
            "power": share,
            "se": np.sqrt(share * (1 - share) / simulations),
            "ci_low": ci_low,
            "ci_high": ci_high,
            "power_holm": groups["after_holm"].sum() / simulations,
            "simulations": simulations,
            "untestable": simulations - groups["p"].count(),
            "cost_cents": groups["cost_cents"].mean().round().astype(int),
        }
    )
    return table.reset_index()
