"""The process behind `hunchlab` and `python -m hunchlab`."""

import gc
import os

from hunchlab.cli import main


def run() -> None:
    # At its default the collector spends a tenth of a command's time on objects that all survive.
    gc.set_threshold(100_000)
    # Our matrices are small. More threads gain nothing, and spin on cores that a server may need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Or a child process would import a researcher's `random.py` from the current folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        main(prog_name="hunchlab")
    finally:
        gc.freeze()  # Or the interpreter would search every object for cycles as it exits.


if __name__ == "__main__":
    run()
