"""The least that this stack could do: Flask on Granian, one durable SQLite insert a request."""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random

from flask import Flask, request
from sqlalchemy import Column, MetaData, Table, Text, create_engine, event, func, insert, select

from benchmarks.servers.load import N_TRIALS, System, response, serving_command
from harness.servers import free_port

rows = Table("rows", MetaData(), Column("step", Text), Column("body", Text))


def _engine(path):
    engine = create_engine(f"sqlite:///{path}")

    @event.listens_for(engine, "connect")
    def prepare(connection, _record):
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")

    return engine


def create_app():
    app, engine, add = Flask(__name__), _engine("floor.db"), insert(rows)

    @app.post("/<step>")
    def store(step):
        with engine.begin() as db:
            db.execute(add, {"step": step, "body": request.get_data(as_text=True)})
        return {"stored": True}

    return app


async def _take_part(visit):
    rng = Random(visit.name)
    for step in ("arrive", "consent"):
        await visit.connection.send("POST", f"/{step}", b"{}")
    for trial in range(1, N_TRIALS + 1):
        await visit.save("POST", "/save", json.dumps(response(trial, rng)).encode())
    await visit.connection.send("POST", "/finish", b"{}")


@contextmanager
def floor(folder):
    folder.mkdir(parents=True)
    engine, port = _engine(folder / "floor.db"), free_port()
    rows.create(engine)

    def count_trials():
        with engine.connect() as db:
            return db.scalar(select(func.count()).where(rows.c.step == "save"))

    command = [sys.executable, "-m", "granian", "--interface=wsgi", "--blocking-threads=1"]
    command += ["--host=127.0.0.1", f"--port={port}", "--factory", f"{__name__}:create_app"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with serving_command(command, folder, environment, port) as process:
        yield System(port, [process.pid], _take_part, count_trials)
    engine.dispose()
