"""What every response type must do. A new one is tested here once it is in the registry."""

import json
import math
import shutil
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name
from random import Random
from threading import Thread

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from werkzeug.serving import make_server

import hunchlab
from harness.participants import open_lab, read_csv
from harness.servers import make_workspace
from hunchlab.analysis.report.sections.method import describe_procedure
from hunchlab.bots import run_bots
from hunchlab.client import Refused
from hunchlab.experiments.assignment import draw_shown
from hunchlab.experiments.loading import dump_study
from hunchlab.experiments.responses.registry import RESPONSE_TYPES
from hunchlab.experiments.scoring import Answer
from hunchlab.experiments.study import Study
from hunchlab.webapp import modules
from hunchlab.webapp.protocol import Response
from hunchlab.webapp.server import assets

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
TYPES = RESPONSE_TYPES | {"stars": "stars:Stars"}
JSON = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner | st.none(), max_size=3) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)
NO_ANSWERS = [{"no such key": [{}]}, "x" * 100_000, [[[]]]]


@pytest.fixture(scope="module", params=TYPES)
def study(request):
    """It asks a question of the type about each item as `own`, and then once more as `once`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        patch.setitem(RESPONSE_TYPES, request.param, TYPES[request.param])
        *before, own = resolve_name(TYPES[request.param]).example or [{"type": request.param}]
        before = [{"name": each["type"], "text": "First"} | each for each in before]
        repeated = [*before, {"text": "About {name}, {tone}?"} | own | {"name": "own"}]
        # The questions before it can have their names in only one of the two tables.
        once = [{"text": "Overall?"} | ({"type": "text"} if before else own) | {"name": "once"}]
        filler = {"name": "last", "type": "slider", "text": "How likely is {name}?"}
        levels = {"calm": {"tone": "calmly"}, "urgent": {"tone": "quickly"}}
        items = [{"name": name} for name in ("rain", "snow", "fog", "sun")]
        main = {"items": items, "factors": ["mood"], "questions": [*repeated, filler]}
        yield Study(
            name="contract",
            title="A contract",
            text={"consent": "Agree?", "instructions": "Answer."},
            questionnaire=[],
            factors={"mood": {"assignment": "within", "levels": levels}},
            blocks=[{"name": "main"} | main, {"name": "end", "questions": once}],
        )


@pytest.fixture(scope="module")
def question(study):
    return next(q for q in study.blocks[0].questions if q.name == "own")


@pytest.fixture
def lab(study, tmp_path, tmp_path_factory, monkeypatch):
    """Its server has the example's browser module where a new type's would go."""
    static = shutil.copytree(
        files("hunchlab") / "static", tmp_path_factory.mktemp("own") / "static"
    )
    shutil.copy(EXAMPLES / "stars.js", static / "responses")
    for reader in (assets, modules):
        monkeypatch.setattr(reader, "files", lambda package: static.parent)
    with open_lab(make_workspace(tmp_path)) as lab:
        (lab.workspace.studies_folder / "contract.toml").write_text(dump_study(study), "utf-8")
        lab.restart()
        yield lab


@contextmanager
def serving_in_process(app):
    """A server process would not know the example's type."""
    with make_server("127.0.0.1", 0, app) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.port}"
        finally:
            server.shutdown()


def test_its_study_file_is_checked_and_keeps_its_version(study, question, cli, tmp_path):
    path = tmp_path / "contract.toml"
    path.write_text(dump_study(study), encoding="utf-8")
    assert f"contract is valid (version {study.version})" in cli("check", path).output
    assert 0 < question.seconds(1) < math.inf
    path.write_text(dump_study(study).replace('name = "own"', 'name = "own"\ncolour = 1'), "utf-8")
    assert "colour" in cli("check", path, ok=False).output


def test_the_method_describes_it(study, question):
    assert question.describe().endswith(".")
    assert question.describe() in describe_procedure(study)


@given(seed=st.integers(0))
def test_what_it_draws_and_simulates_is_json_that_a_seed_repeats(study, question, seed):
    def trial():
        shown = draw_shown(study.blocks[0], rng := Random(seed))
        return [shown, question.simulate(rng, shown) if question.is_answered else None]

    shown, value = trial()
    assert json.loads(json.dumps(trial(), allow_nan=False)) == [shown, value]
    if question.is_answered:
        assert question.check(value, shown) == value
    if question.scale:
        ends = [end for end in question.scale if math.isfinite(end)]
        assert [question.check(end, shown) for end in ends] == ends


@given(value=JSON)
def test_any_value_is_refused_or_can_be_stored(study, question, value):
    shown = draw_shown(study.blocks[0], Random(0))
    with suppress(ValueError):
        value = question.check(value, shown)
        assert question.check(value, shown) == value  # Which a NaN would fail.
        assert "\\u0000" not in json.dumps(value).replace("\\\\", "")  # PostgreSQL refuses it.


def test_the_server_refuses_bad_values_and_exports_good_ones(study, question, lab):
    tab = lab.open("contract")
    trials = tab.consent().trials
    assert trials[0].questions["own"]["type"] == question.type
    assert not question.private & trials[0].questions["own"].keys()
    outside = (
        [question.scale[0] - 1, min(question.scale[1] + 1, 1e16), True] if question.scale else []
    )
    for value in [*NO_ANSWERS, *outside]:
        with pytest.raises(Refused, match="cannot give"):
            tab.save([Response(trial=1, answers={"own": Answer(value=value, rt_ms=1.0)})])
    assert not lab.export("contract")[0]

    shown = {name: view["shown"] for name, view in trials[0].questions.items()}
    value = question.simulate(Random(0), shown) if question.is_answered else None
    answers = {"own": Answer(value=value, rt_ms=1234.5, shown_ms=2345.5)}
    tab.save([Response(trial=1, answers=answers)])
    [row] = lab.export("contract")[0]
    assert any(row[column.name] for column in question.columns())
    if question.is_answered:
        assert row["own_rt_ms"] == "1234.5"
        assert all(row[column.name] for column in question.value_columns())


def test_bots_and_simulate_fill_the_columns_of_the_codebook(study, question, lab):
    with serving_in_process(lab.app) as url:
        run_bots(f"{url}/s/contract", 2, workspace=lab.workspace)
    out = lab.workspace.folder / "export"
    lab.export("contract", include_simulated=True)
    described = {(row["file"], row["column"]): row for row in read_csv(out / "codebook.csv")}
    lab_trials, lab_people = pd.read_csv(out / "trials.csv"), pd.read_csv(out / "participants.csv")
    simulated = hunchlab.simulate(study, 2)
    assert len(simulated) == len(lab_trials) == 8
    once = study.blocks[1].questions[-1]
    for file, table, asked in [
        ("trials", lab_trials, question),
        ("participants", lab_people, once),
    ]:
        for column in asked.columns():
            entry = described[f"{file}.csv", column.name]
            assert entry["type"] == column.type
            assert entry["description"].endswith(column.description)
            assert (column.name in simulated) != column.is_measured
            if not column.is_measured:
                assert table[column.name].notna().any() == simulated[column.name].notna().any()
        if asked.is_answered:
            names = [column.name for column in asked.value_columns()]
            assert table[names].notna().all(axis=None)
            assert simulated[names].notna().all(axis=None)
