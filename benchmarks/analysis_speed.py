"""Mixed models against lmerTest, and the whole `analyze` command, in processor time.

A fit is timed from a table in memory to estimates, standard errors and Satterthwaite's degrees of
freedom, on one thread. Each side has the best of five runs, or lmerTest one if that takes over a
second. Ours keeps nothing from run to run, and lmerTest has its default optimiser. The detail gives
the second coefficient from each. Models are the default ones, unless they have intercepts only. The
real data are those of Zhu, Sanborn and Chater (2020, Experiment 1) and of Spicer, Zhu, Chater and
Sanborn (2022, Experiment 2). The smallest fit gains least, since the fixed costs of NumPy and
pandas calls are most of its time.

`analyze` is a fresh process that reads the file, runs the tests, fits the sampling model with its
bootstrap and writes the figures and the report. The import time is that of a process which imports
the third-party modules that `analyze` loads. Drawing the figures is the largest other cost.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import hunchlab
from benchmarks.lmertest import ONE_THREAD, lmertest
from benchmarks.r_agreement import REFERENCE, real_cases
from benchmarks.results import Row, figure, run_hunchlab, table
from harness.judgments import made_up_trials
from hunchlab.analysis.data import formula as formulas
from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.data.formula import Formula, parse_formula
from hunchlab.analysis.stats import coding
from hunchlab.analysis.stats.default_model import default_of
from hunchlab.analysis.stats.matrices import complete_rows
from hunchlab.analysis.stats.mixed import fit_mixed

INTERCEPTS = parse_formula("judgment ~ condition + (1 | participant) + (1 | item)")
LIBRARIES = (
    "import click, rich.progress, pandas, scipy.optimize, scipy.special, pydantic.main, jinja2, "
    "formulaic, matplotlib.figure, matplotlib.backends.backend_svg, matplotlib.backends.backend_pdf"
)


def cases() -> Iterator[tuple[str, pd.DataFrame, Formula]]:
    study = hunchlab.load_study("exp1")
    for size in (60, 600, 6_000):
        dataset = make_dataset(hunchlab.simulate(study, size), study)
        yield f"exp1, {size:,} participants", dataset.answers, default_of(dataset).formula
        if size < 6_000:
            yield f"exp1, {size:,} participants, intercepts", dataset.answers, INTERCEPTS
    sds = {"item_sd": 10, "item_slope_sd": 9, "participant_slope_sd": 12}
    dataset = make_dataset(made_up_trials(60, seed=1, **sds))
    yield "Slopes that vary, 60 participants", dataset.answers, default_of(dataset).formula
    for name, found in real_cases().items() if REFERENCE.is_dir() else ():
        if fit := found.tests.mixed:
            name += " conditions" * name[-1].isdigit()
            yield f"Real data: {name}", found.dataset.answers, fit.formula


def against_lmertest(name: str, answers: pd.DataFrame, formula: Formula) -> Row:
    rows, times = complete_rows(formula, answers), []
    for _ in range(5):
        for value in (*vars(coding).values(), *vars(formulas).values()):
            getattr(value, "cache_clear", bool)()
        start = time.process_time()
        found = (fit := fit_mixed(rows, formula)).coefficients()
        times.append(time.process_time() - start)
    peer, *theirs, criterion = lmertest("fit", rows, formula)
    pairs = zip(
        ("estimate", "SE", "df"), found.loc[1, ["estimate", "se", "df"]], theirs, strict=True
    )
    numbers = ", ".join(f"{label} {one:.4g} and {other:.4g}" for label, one, other in pairs)
    kind = "singular" if found["singular"][0] else "not singular"
    detail = f"{figure(1000 * min(times))} ms against {figure(1000 * peer)}; {kind}; {numbers}"
    if fit.optimum and abs(excess := criterion - fit.optimum.deviance) > 1e-3:
        detail += f"; lmerTest's REML criterion is {abs(excess):.2g} "
        detail += "worse" if excess > 0 else "better"
    name += ": times as fast as lmerTest"
    return Row(name, peer / min(times), "×", at_least=10, detail=detail)


def import_seconds() -> float:
    used = sum(os.times()[2:4])
    subprocess.run([sys.executable, "-c", LIBRARIES], env=os.environ | ONE_THREAD, check=True)
    return sum(os.times()[2:4]) - used


def commands(folder: Path) -> Iterator[Row]:
    def analyze(participants: int, repeats: int, study: str = "exp1") -> float:
        path = folder / f"{study}-{participants}.csv"
        hunchlab.simulate(study, participants).to_csv(path, index=False)
        command = "analyze", path, "--out", folder / "out"
        return min(run_hunchlab(*command).cpu for _ in range(repeats))

    imports = min(import_seconds() for _ in range(3))
    for study, name in (("exp1", ""), ("exp3", ", with exp3's speed splits")):
        small = analyze(60, 3, study)
        yield Row(
            f"`analyze`, 60 participants{name}: times its libraries' import time",
            small / imports,
            "×",
            at_most=2,
            detail=f"{small:.2f} s against {imports:.2f} s",
        )
    medium, large = analyze(600, 2), analyze(6_000, 2)
    yield Row(
        "`analyze`: time for 6,000 participants over time for 600, beyond the imports",
        (large - imports) / (medium - imports),
        "×",
        at_most=10,
        detail=f"{large:.1f} s and {medium:.1f} s in all",
    )


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        return [*(against_lmertest(*case) for case in cases()), *commands(Path(name))]


if __name__ == "__main__":
    print(table(measure()))
