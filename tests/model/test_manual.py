"""The examples in docs/model.md work as printed."""

import re
from pathlib import Path

import pytest

import hunchlab
from hunchlab.model.registry import MODELS

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "model.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, flags=re.DOTALL)


@pytest.mark.parametrize("script", blocks("python"), ids=["network", "fit"])
def test_python_examples_print_a_result(script, capsys):
    exec(script, {})
    assert re.search(r"\d", capsys.readouterr().out)


def test_every_setting_of_a_model_is_documented():
    pages = "".join(path.read_text(encoding="utf-8") for path in DOCS.glob("*.md"))
    for model in MODELS.values():
        assert [name for name in model.model_fields if f"`{name}`" not in pages] == []


def test_the_example_network_loads(tmp_path):
    (text,) = (block for block in blocks("toml") if "[diseases." in block)
    (tmp_path / "plants.toml").write_text(text)
    assert hunchlab.load_network(tmp_path / "plants.toml").cluster("fungal") == ("blight", "mildew")
