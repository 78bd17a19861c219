"""Scripted people, who enter by a study's ordinary link, and an app in this process for them."""

import csv
from contextlib import contextmanager
from functools import cache

import httpx
from sqlalchemy import select

from hunchlab.client import Tab
from hunchlab.experiments.loading import dump_study, load_study
from hunchlab.webapp.data.export import export_study
from hunchlab.webapp.participant.quality import BROWSER_FLAGS
from hunchlab.webapp.protocol import Response
from hunchlab.webapp.server.app import create_app
from hunchlab.webapp.store.migrate import open_store
from hunchlab.webapp.store.schema import trials

# The question and the key of its answer behind each column of the short form.
ANSWER_KEYS = {
    "cue_ms": ("cue", "shown_ms"),
    "digit_ms": ("digits", "value"),
    "judgment": ("judgment", "value"),
    "rt_ms": ("judgment", "rt_ms"),
    "timed_out": ("judgment", "timed_out"),
    "input": ("judgment", "input"),
    "question_ms": ("judgment", "shown_ms"),
    "probe_answer": ("probe", "value"),
    "probe_rt_ms": ("probe", "rt_ms"),
}


@cache
def right_answers(study="exp1"):
    """The options that pass a built-in study's check."""
    return [q.options.index(q.answer) for q in load_study(study).comprehension.questions]


def answer(trial, **changes):
    """An answer in time, different for each trial, with the right reply to any probe.

    `changes` are named as the columns of trials.csv are, or as flags, such as `hidden=True`.
    """
    asked = trial.questions
    values = {"judgment": 10 * trial.trial % 101, "rt_ms": 1500.0 + 100 * trial.trial}
    if "probe" in asked:
        values |= {"probe_answer": is_among_digits(trial), "probe_rt_ms": 0.0}
    values |= changes
    if values["judgment"] is None:
        values["judgment"] = values.get("slider_at_timeout")
    values.pop("slider_at_timeout", None)
    flags = [flag for flag in BROWSER_FLAGS if values.pop(flag, False)]
    frame_ms = values.pop("frame_ms", None)
    if values.get("probe_answer") is None:
        values.pop("probe_rt_ms", None)
    answers = {}
    for column, value in values.items():
        question, key = ANSWER_KEYS[column]
        if value is not None and question in asked:
            answers.setdefault(question, {})[key] = value
    return Response(trial=trial.trial, answers=answers, flags=flags, frame_ms=frame_ms)


def is_among_digits(trial):
    return trial.questions["probe"]["shown"] in trial.questions["digits"]["shown"]


def answer_all(shown):
    return [answer(trial) for trial in shown]


def stored_value(row, question="judgment"):
    """A question's answer in a row of `trials`, or None."""
    return row.answers.get(question, {}).get("value")


def take_part(tab, respond=answer_all, **questionnaire):
    """`respond` gets the trials that are about an item."""
    run = tab.consent()
    while run.stage == "check":
        run = tab.check(right_answers(tab.boot.name), attempt=run.attempts_used + 1)
    if run.stage != "trials":
        return run
    for response in respond([trial for trial in run.trials if trial.trial not in run.stored]):
        tab.save([response])
    return tab.finish(**questionnaire)


def begin(tab):
    """Consent and pass the check."""
    tab.consent()
    return tab.check(right_answers(tab.boot.name))


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Lab:
    """The app without a server process, on a clock that moves only when told to."""

    def __init__(self, workspace, store):
        self.workspace = workspace
        self.store = store
        self.seconds = 1_800_000_000.0
        self.restart()

    def restart(self):
        self.app = create_app(self.workspace, self.store, clock=lambda: self.seconds)
        transport = httpx.WSGITransport(self.app, remote_addr="127.0.0.1")
        self.http = httpx.Client(transport=transport, base_url="http://127.0.0.1")

    def open(self, study="exp1", **query):
        return Tab(self.http, httpx.URL(f"/s/{study}", params=query), patience_s=0)

    def rows(self, table):
        with self.store.reading() as db:
            return db.execute(select(table).order_by(*table.primary_key)).all()

    def trials(self):
        """The stored trials that are about an item."""
        return [row for row in self.rows(trials) if row.item]

    def revise(self, name, **sections):
        """Edit a study's file, and return the new study."""
        study = load_study(name, self.workspace.folder).revised(**sections)
        path = self.workspace.studies_folder / f"{name}.toml"
        path.write_text(dump_study(study), encoding="utf-8")
        return study

    def export(self, study="exp1", **options):
        """The rows of trials.csv and of participants.csv."""
        out = self.workspace.folder / "export"
        export_study(self.workspace, study, out, **options)
        return read_csv(out / "trials.csv"), read_csv(out / "participants.csv")


@contextmanager
def open_lab(workspace):
    with open_store(workspace) as store:
        yield Lab(workspace, store)
