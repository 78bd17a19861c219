import re
import runpy
import typing
from pkgutil import resolve_name

import pytest
from pydantic import BaseModel

import hunchlab
from hunchlab.experiments.loading import load_study, parse_study
from hunchlab.experiments.responses.registry import RESPONSE_TYPES
from hunchlab.experiments.services.registry import SERVICES
from hunchlab.experiments.study import Study
from hunchlab.webapp.workspace import Settings
from tests.support.installs import ROOT

DOCS = ROOT / "docs"
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *DOCS.glob("*.md")]}
SOURCE_FOLDERS = ["src/hunchlab/cli", "analysis", "experiments", "model", "webapp"]


def quoted_words(*names):
    """Every word that the named pages, or all the written ones, set as code."""
    paths = [DOCS / name for name in names] or PAGES.keys() - {DOCS / "commands.md"}
    spans = re.findall(r"(`+)(.+?)\1", "\n".join(PAGES[path] for path in paths), re.S)
    return set(re.findall(r"[\w-]+", " ".join(code for _, code in spans)))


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
    topics = "study-files blocks questions text analysis hypotheses outcomes model recruiting"
    pages = [f"{topic}.md" for topic in topics.split()]
    sections = [Study, *SERVICES.values(), *map(resolve_name, RESPONSE_TYPES.values())]
    settings = {name for section in sections for name in settings_of(section)}
    assert {"signed_links", "match_rate", "item_label"} < settings
    assert settings - quoted_words(*pages) == set()
    assert set(settings_of(Settings)) - quoted_words() == set()


def test_every_environment_variable_and_python_function_is_documented():
    files = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*.py")]
    variables = {
        n for path in files for n in re.findall(r"\bHUNCHLAB_\w+", path.read_text("utf-8"))
    }
    assert "HUNCHLAB_DATABASE_URL" in variables
    assert variables - quoted_words() - {"HUNCHLAB_WORKSPACE"} == set()
    assert set(hunchlab.__all__) - quoted_words("python.md") == set()


def test_every_exported_column_is_documented():
    codebook = load_study("exp4").codebook
    names = {column.name for column in [*codebook.trials, *codebook.participants]}
    assert {"judgment", "comments"} < names
    assert names - quoted_words("data.md") == set()


def test_the_manuals_two_forms_of_one_study_ask_the_same():
    examples = re.findall(r"```toml\n(.*?)```", PAGES[DOCS / "study-files.md"], re.S)
    short, general = (
        [(cell.item, cell.levels, cell.texts[-1]) for cell in parse_study(example).timeline.cells]
        for example in examples
    )
    assert len(short) == 4
    assert short == general


@pytest.mark.parametrize("path", sorted(DOCS.glob("examples/*.*")), ids=lambda path: path.name)
def test_extending_shows_each_example_as_it_is(path):
    page, source = PAGES[DOCS / "extending.md"], path.read_text("utf-8")
    assert f"(examples/{path.name})" in page
    assert re.search(f"```\\w+\n{re.escape(source)}```", page)
    if path.suffix == ".py" and f"--model {path.name}" not in page:
        [registry_line] = re.findall(f'^"{path.stem}": .*,$', page, re.M)
        name = re.findall(r"\w+", registry_line)[-1]
        assert f"class {name}(" in source


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[ROOT / "README.md"]
    prose = re.sub(r"```.*?```|`[^`]+`", "code", PAGES[page], flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
