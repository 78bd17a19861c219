"""The default `hunchlab robustness`, beside that of version 0.1.0.

Both audit the same simulated participants, as fresh processes on all cores, with their samplers
already compiled: 48 specifications, the comparison of models and the report. Each sampled
prediction is the mean of 1,000 judgments in both, from other random numbers.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.released import released_environment
from benchmarks.results import Row, run_hunchlab

SIZES = {"exp2": 200, "exp1": 60, "exp4": 600}


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        versions = {folder / "now": None, folder / "before": released_environment(folder)}
        for number, (study, size) in enumerate(SIZES.items()):
            data = folder / f"{study}.csv"
            released = versions[folder / "before"]
            run_hunchlab("simulate", study, "--participants", size, "--out", data, env=released)
            for _ in range(1 if number else 2):  # The very first run compiles.
                now, before = (
                    run_hunchlab("robustness", data, "--out", out, env=env)
                    for out, env in versions.items()
                )
            ours, theirs = (pd.read_csv(out / "robustness.csv")["holds"] for out in versions)
            detail = (
                f"{now.wall:.1f} s against {before.wall:.1f} s; CPU {now.cpu:.1f} s against "
                f"{before.cpu:.1f} s; {(ours == theirs).sum()} of {len(ours)} verdicts the same"
            )
            name = f"{study}, {size} participants: times as fast"
            yield Row(name, before.wall / now.wall, "×", at_least=3, detail=detail)
