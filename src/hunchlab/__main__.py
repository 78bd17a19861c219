"""Run the command line as `python -m hunchlab`."""

from hunchlab.cli import main

if __name__ == "__main__":
    main(prog_name="hunchlab")
