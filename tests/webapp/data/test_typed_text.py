"""What participants type stays text, and takes no ID into shared data."""

import csv
import io

import httpx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.participants import read_csv, take_part
from harness.servers import make_workspace, serving
from hunchlab.client import Tab
from hunchlab.experiments.loading import load_study
from hunchlab.webapp.data.export import export_study
from hunchlab.webapp.data.writers import write_csv, write_parquet

COLUMNS = [c for c in load_study("exp1").codebook.participants if c.name in ("slot", "comments")]
AWKWARD = st.text(st.sampled_from('=+-@,;\t\r\n" \\a1é🙂\u2028'), min_size=1, max_size=12)


def test_awkward_comments_give_one_row_each(lab, tmp_path):
    kept = ['a "quote", a\r\nbreak; \\ and 🙂', "lone\rreturn", '"', "NA", "007", " spaced "]
    escaped = {"=1+1": "'=1+1", "\t@SUM(A1)": "'\t'@SUM(A1)", "a;=1+1": "a;'=1+1"}
    for comment in [*kept, *escaped]:
        take_part(lab.open("exp2"), comments=comment)
    for format in ("csv", "parquet"):
        export_study(lab.workspace, "exp2", tmp_path / "out", format=format)

    table = tmp_path / "out" / "participants.csv"
    assert [row["comments"] for row in read_csv(table)] == [*kept, *escaped.values()]
    assert list(pd.read_csv(table, keep_default_na=False)["comments"]) == [*kept, *escaped.values()]
    assert list(pd.read_parquet(table.with_suffix(".parquet"))["comments"]) == [*kept, *escaped]


@given(st.lists(AWKWARD, min_size=1, max_size=5))
def test_no_text_is_lost_or_becomes_a_formula_under_any_separator(tmp_path_factory, comments):
    path = tmp_path_factory.getbasetemp() / "typed"
    batches = [{"slot": range(len(comments)), "comments": comments}]
    write_parquet(path, COLUMNS, batches)
    assert list(pd.read_parquet(path)["comments"]) == comments
    write_csv(path, COLUMNS, batches)
    assert [row["comments"].replace("'", "") for row in read_csv(path)] == comments
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.strip(" ")[:1] in list("=+-@")]


@pytest.mark.parametrize(
    ("own_id", "typed", "shared"),
    [
        ("worker-4", "I am WORKER-4.", "I am [ID]."),
        ("worker-4", "myidisworker-4thanks", "myidis[ID]thanks"),
        ("7", "ID 7, aged 27", "ID [ID], aged 27"),
        ("ann", "id_ann had planned", "id_[ID] had planned"),
        ("Émile Roy", "signed ÉMILE ROY", "signed [ID]"),
        ("x1", "with j.smith's help, and Friend77", "with [ID]'s help, and [ID]"),
        ("x1", "I scored 12 of 12", "I scored 12 of 12"),
        ("x1", "mistyped: 5f3c9a1b2d4e6f708192a3b", "mistyped: [ID]"),
        ("x1", "A2B4C6D8E0F1GH, not ANTIDISESTABLISHMENT", "[ID], not ANTIDISESTABLISHMENT"),
        ("x1", "write to me.too+a@mail.example.org.", "write to [ID]."),
    ],
)
def test_ids_are_taken_out_of_typed_text(sqlite_lab, own_id, typed, shared):
    for other in ("friend77", "j.smith", "12"):
        sqlite_lab.open(id=other).consent()
    take_part(sqlite_lab.open("exp2", id=own_id), comments=typed, gender=typed)
    [person] = sqlite_lab.export("exp2")[1]
    assert (person["comments"], person["gender"]) == (shared, shared)


def test_an_erased_persons_id_is_known_when_someone_types_it_later(lab, run_in):
    lab.open(id="friend77").consent()
    run_in(lab.workspace, "erase", "friend77", "--yes")
    take_part(lab.open(), comments="friend77 sent me")
    assert lab.export()[1][0]["comments"] == "[ID] sent me"


def test_no_shared_file_and_no_log_holds_a_recruiter_id(tmp_path):
    workspace, secret = make_workspace(tmp_path), "student-31415"
    with serving(workspace) as server, httpx.Client(trust_env=False) as http:
        take_part(Tab(http, f"{server.url}/s/exp1?id={secret}"), comments=f"I am {secret}")
        for refused in (f"/s/exp3?id={secret}", f"/s/none?id={secret}", f"/s/exp2?id={{{secret}"):
            assert http.get(server.url + refused).is_client_error
        assert http.post(f"{server.url}/api/finish", json={"token": secret}).is_client_error
    for format in ("csv", "psych-ds"):
        assert export_study(workspace, "exp1", tmp_path / "out", format=format).participants == 1
    for path in [server.log, *(tmp_path / "out").rglob("*.*")]:
        assert secret.encode() not in path.read_bytes().lower()
