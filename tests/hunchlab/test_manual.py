import re
import runpy
import typing

import pytest
from pydantic import BaseModel

import hunchlab
from hunchlab.experiments import columns
from hunchlab.experiments.loading import parse_study
from hunchlab.experiments.study import Study
from hunchlab.webapp.workspace import Settings
from tests.support.installs import ROOT

DOCS = ROOT / "docs"
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *DOCS.glob("*.md")]}
SOURCE_FOLDERS = ["src/hunchlab/cli", "analysis", "experiments", "model", "webapp"]


def quoted_words(*names):
    """Every word that the named pages, or all the written ones, set as code."""
    paths = [DOCS / name for name in names] or PAGES.keys() - {DOCS / "commands.md"}
    spans = re.findall(r"```.*?```|`[^`]+`", "\n".join(PAGES[path] for path in paths), re.S)
    return set(re.findall(r"[\w-]+", " ".join(spans)))


def settings_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield name
            yield from settings_of(field.annotation)
    for inner in typing.get_args(annotation):
        yield from settings_of(inner)


def test_the_command_reference_is_current_and_each_command_is_explained():
    reference = runpy.run_path(DOCS / "write_commands.py")["render"]()
    assert PAGES[DOCS / "commands.md"] == reference, "Run: python docs/write_commands.py"
    commands = set(re.findall(r"^## hunchlab.* (\S+)$", reference, re.M))
    assert len(commands) > 20
    assert commands - quoted_words() == set()


def test_every_setting_is_documented():
    pages = ["study-files.md", "analysis.md", "model.md", "recruiting.md"]
    assert "signed_links" in set(settings_of(Study))
    assert set(settings_of(Study)) - quoted_words(*pages) == set()
    assert set(settings_of(Settings)) - quoted_words() == set()


def test_every_environment_variable_and_python_function_is_documented():
    files = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.py")]
    variables = {n for path in files for n in re.findall(r"HUNCHLAB_\w+", path.read_text("utf-8"))}
    assert "HUNCHLAB_DATABASE_URL" in variables
    assert variables - quoted_words() - {"HUNCHLAB_WORKSPACE"} == set()
    assert set(hunchlab.__all__) - quoted_words("python.md") == set()


def test_every_exported_column_is_documented():
    tables = [value for name, value in vars(columns).items() if name.endswith("_COLUMNS")]
    names = {column.name for table in tables for column in table}
    assert {"judgment", "comments"} < names
    assert names - quoted_words("data.md") == set()


def test_the_smallest_study_in_the_manual_is_valid():
    example = re.search(r"```toml\n(.*?)```", PAGES[DOCS / "study-files.md"], re.S)[1]
    assert parse_study(example).n_trials == 2


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[ROOT / "README.md"]
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
