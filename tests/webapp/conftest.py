import pytest

from harness.participants import open_lab
from harness.servers import make_workspace, running_postgres


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def workspace(request, tmp_path):
    """A new workspace on each database."""
    if request.param == "sqlite":
        return make_workspace(tmp_path)
    return make_workspace(tmp_path, request.getfixturevalue("postgres").new_database())


@pytest.fixture
def lab(workspace):
    with open_lab(workspace) as lab:
        yield lab


@pytest.fixture
def sqlite_lab(tmp_path):
    """For behaviour in which the database plays no part."""
    with open_lab(make_workspace(tmp_path)) as lab:
        yield lab
