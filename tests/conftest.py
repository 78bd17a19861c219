import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from hunchlab.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference_data():
    """The folder of third-party reference files, which the repository does not hold."""
    folder = Path(os.environ.get("HUNCHLAB_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the reference data: set HUNCHLAB_REFERENCE_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run `hunchlab ARGS` in this process. An unexpected exit or a traceback fails the test."""

    def run(*args, ok=True, **options):
        result = CliRunner().invoke(main, [str(a) for a in args], catch_exceptions=False, **options)
        assert (result.exit_code == 0) == ok, result.output
        return result

    return run
