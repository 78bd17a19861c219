"""Write `formats/0001-workspace.tar.xz`: a workspace as the first release left it.

This runs against that release, commit d2bd744, and not against today's code. Check it out and
install it in another folder, and from there run `PYTHONPATH=. python PATH/TO/THIS/FILE`. The stored
archive stands for what researchers already have, so never make it again to get a test to pass.

Every participant is scripted, and answers with the model's prediction plus noise. The keys and the
password guard nothing.

    workspace/      the folder, with part of its data still in SQLite's write-ahead log
    backup.db       its backup
    postgres.sql    `pg_dump` of that backup, restored to PostgreSQL
    exports/        each study's export with bots, and its ID map
    results/        the tables that `analyze` made of the frozen studies' exports
    later/          the exports once those under way had finished, and the list then owed
    facts.json      versions, plans, tokens, receipts, and the totals that `pay` printed
"""

import json
import os
import re
import shutil
import subprocess
import tarfile
from collections import defaultdict
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest import mock

from click.testing import CliRunner

import hunchlab
from hunchlab.cli import main as commands
from hunchlab.webapp import backups
from hunchlab.webapp.store.formats import FORMATS
from hunchlab.webapp.workspace import open_workspace
from tests.data.make_format import KEYS, NOW, varied_answers, wrong_answers
from tests.support.console import logged_in
from tests.support.participants import answer, answer_all, begin, open_lab, right_answers, take_part
from tests.support.programs import postgresql_bin
from tests.support.servers import make_workspace, running_postgres

ARCHIVE = Path(__file__).resolve().parent / "formats" / "0001-workspace.tar.xz"
FROZEN = ["exp1", "exp2", "exp4"]
STUDIES = [*FROZEN, "exp3"]
FINISHERS = 12
rng = Random(0)


def run(*arguments, workspace="workspace", env=None):
    done = CliRunner().invoke(commands, [*arguments, "--workspace", workspace], env=env)
    assert done.exit_code == 0, done.output
    return done.output


@cache
def predictions(name):
    """The condition and the predicted judgment of each cue and question."""
    predicted = hunchlab.predict(name).set_index(["item", "condition"])["prediction"]
    return {
        (q.cue_text, q.text): (q.condition, predicted[q.item, q.condition])
        for q in hunchlab.load_study(name).questions
    }


def noisy_answers(study, shown):
    level, leanings = rng.gauss(0, 5), defaultdict(lambda: rng.gauss(0, 4))
    for trial in shown:
        condition, predicted = predictions(study)[trial.cue, trial.question]
        judgment = rng.gauss(predicted + level + leanings[condition], 4)
        changes = {
            "judgment": min(100, max(0, round(judgment))),
            "rt_ms": round(rng.uniform(900, 4500), 1),
        }
        if rng.random() < 0.05:
            changes = {"judgment": None, "rt_ms": None, "timed_out": True}
        if trial.probe is not None and rng.random() < 0.2:
            changes["probe_answer"] = trial.probe not in trial.digits
        yield answer(trial, **changes)


def finish(lab, study, name, respond=None, **typed):
    tab = lab.open(study, id=name)
    shown = begin(tab).trials
    tab.save(respond(shown) if respond else noisy_answers(study, shown))
    lab.seconds += rng.randrange(200_000, 400_000) / 1000
    tab.finish(**typed)
    return tab


def enrol_everyone(lab):
    """People at every stage. Returns the tokens of those who are still under way."""
    typed = {"age": 41, "gender": "=woman", "comments": 'a "quote",\r\na break, 🙂 and exp1-00'}
    for study in FROZEN:
        finish(lab, study, f"{study}-00", varied_answers, **typed)
        for number in range(1, FINISHERS):
            finish(lab, study, f"{study}-{number:02d}")
        finish(lab, study, f"{study}-withdrew").withdraw()
        finish(lab, study, f"{study}-erased")
    lab.open(id="failed-check").take_part(answer_all, answers=wrong_answers(lab))
    for kind in ("bot", "preview"):
        take_part(lab.open("exp3", **{"as": kind}))
    tabs = {
        "at-the-check": lab.open("exp2", id="at-the-check"),
        "mid-trial": lab.open("exp4", id="mid-trial"),
        "anonymous": lab.open("exp3"),
    }
    tabs["at-the-check"].consent()
    tabs["mid-trial"].save(answer_all(begin(tabs["mid-trial"]).trials[:4]), begun=5)
    tabs["anonymous"].save(answer_all(begin(tabs["anonymous"]).trials[:2]))
    pay = hunchlab.load_study("exp3").pay
    lab.revise("exp3", pay=pay.model_dump() | {"base_cents": pay.base_cents + 50})
    finish(lab, "exp3", "second-version")
    return {name: tab.token for name, tab in tabs.items()}


def pay_half(lab):
    """exp1 has every state of a debt, exp4 is half paid, and nobody in exp2 or exp3 is."""
    for study in ("exp1", "exp4"):
        for name in [*(f"{study}-{number:02d}" for number in range(6)), f"{study}-erased"]:
            run("pay", study, "--mark-paid", name, "--yes")
    run("pay", "exp1", "--write-off", "exp1-06", "--yes")
    run("pay", "exp1", "--export", "workspace/list.csv", "--yes")
    finish(lab, "exp1", "exp1-late")
    for study in FROZEN:
        run("erase", f"{study}-erased", "--yes")


def export(folder, *options, workspace="workspace"):
    for study in STUDIES:
        out = f"{folder}/{study}"
        run("export", study, "--out", out, "--note", out, *options, workspace=workspace)


def back_up():
    """The backup's record of itself gets a relative path, so that it names no real folder."""
    record = backups.listing_copy
    with mock.patch.object(
        backups, "listing_copy", lambda store, kind, path: record(store, kind, path.name)
    ):
        run("backup", "backup.db")


def dump_postgres():
    with running_postgres() as postgres, TemporaryDirectory() as folder:
        url = postgres.new_database()
        run("restore", "backup.db", workspace=folder, env={"HUNCHLAB_DATABASE_URL": url})
        command = [postgresql_bin() / "pg_dump", "--inserts", "--no-owner", url]
        dump = subprocess.check_output(command)
    # Only psql reads these commands, and only some servers know that setting.
    unportable = rb"(?m)^(\\(un)?restrict |SET transaction_timeout ).*\n"
    Path("postgres.sql").write_bytes(re.sub(unportable, b"", dump))


def carry_on(lab, tokens):
    """Those under way finish. Returns the total on each one's receipt."""
    checking, resumed = lab.open("exp2", id="at-the-check"), lab.open("exp4", id="mid-trial")
    checking.resume()
    checking.save(answer_all(checking.check(right_answers("exp2")).trials))
    resumed.save(answer_all(resumed.resume().trials[4:]))
    still_open = lab.open("exp3")
    still_open.token = tokens["anonymous"]
    still_open.save(answer_all(still_open.check(right_answers("exp3")).trials[2:]))
    lab.seconds += 300
    tabs = {"at-the-check": checking, "mid-trial": resumed, "anonymous": still_open}
    return {name: tab.finish().receipt.total_cents for name, tab in tabs.items()}


def fill():
    Path("live").mkdir()
    Path("live/secrets.toml").write_text(KEYS)
    Path("workspace").symlink_to("live")
    with open_lab(make_workspace("live")) as lab:
        lab.seconds = NOW / 1000
        plans = {name: hunchlab.freeze(name, workspace="live").hash for name in FROZEN}
        tokens = enrol_everyone(lab)
        pay_half(lab)
        logged_in(lab.http, lab.store).act("cap", "exp1", cap="13")
        password = re.search(r"password: (\S+)", run("password"))[1]
        export("exports/data", "--include-simulated")
        export("exports/ids", "--format", "id-map")
        back_up()
        facts = {
            "versions": {name: hunchlab.load_study(name, Path("live")).version for name in STUDIES},
            "plans": plans,
            "tokens": tokens,
            "password": password,
            "pay": {name: run("pay", name) for name in STUDIES},
        }
        Path("workspace").unlink()
        # Closing a copied file in this process would drop SQLite's locks on it.
        subprocess.run(["cp", "-R", "live", "workspace"], check=True)
        Path("workspace/hunchlab.db-shm").unlink()
    with open_lab(open_workspace(Path("live"))) as lab:
        facts["receipts"] = carry_on(lab, tokens)
    export("later", workspace="live")
    for study in STUDIES:
        run("pay", study, "--export", f"later/{study}.csv", "--yes", workspace="live")
    shutil.rmtree("live")
    Path("facts.json").write_text(json.dumps(facts, indent=1), encoding="utf-8")


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=NOW // 1000, deep=False)


def main():
    assert FORMATS[-1] == "0001", "This needs the first release."
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        fill()
        dump_postgres()
        Path("results").mkdir()
        results = hunchlab.analyze([f"exports/data/{study}" for study in FROZEN])
        results.write_tables(Path("results"))
        for path in Path().rglob("*"):
            assert path.is_dir() or scratch.encode() not in path.read_bytes(), path
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=anonymous)


if __name__ == "__main__":
    main()
