import os
import sys

import pytest

from tests.support.installs import build_wheel, install, repository_without_links


@pytest.fixture(scope="session")
def from_wheel(tmp_path_factory):
    """The programs of a clean environment. HUNCHLAB_TEST_PYTHON chooses its Python."""
    folder = tmp_path_factory.mktemp("wheel")
    python = os.environ.get("HUNCHLAB_TEST_PYTHON", sys.executable)
    return install(build_wheel(folder / "dist"), folder / "environment", python=python)


@pytest.fixture
def from_git(tmp_path):
    return install(repository_without_links(tmp_path / "source"), tmp_path / "environment")
