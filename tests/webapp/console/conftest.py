import pytest

from harness.console import logged_in


@pytest.fixture
def researcher(lab):
    return logged_in(lab.http, lab.store)


@pytest.fixture
def sqlite_researcher(sqlite_lab):
    return logged_in(sqlite_lab.http, sqlite_lab.store)
