"""The process behind `hunchlab` and `python -m hunchlab`."""

import gc

from hunchlab.cli import main


def run() -> None:
    # At its default the collector spends a tenth of a command's time on objects that all survive.
    gc.set_threshold(100_000)
    main(prog_name="hunchlab")


if __name__ == "__main__":
    run()
