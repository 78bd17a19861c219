"""psiTurk and oTree under load, each installed in an environment of its own under `build/`."""

import csv
import io
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random
from urllib.parse import urlencode, urlsplit

import httpx
from sqlalchemy import create_engine, text

from benchmarks.servers.load import N_TRIALS, System, response, serving_command
from benchmarks.servers.wire import WireError
from harness.servers import free_port

ENVIRONMENTS = Path(__file__).parents[2] / "build" / "peers"
REQUIREMENTS = {
    "psiturk": ["psiturk==3.3.1", "cryptography<39", "psycopg2-binary", "setuptools==65.*"],
    "otree": ["otree==6.0.15"],
}
FORM = "application/x-www-form-urlencoded"

PSITURK_CONFIG = """\
[Database Parameters]
database_url = {database_url}
[Server Parameters]
host = 127.0.0.1
port = {port}
[Task Parameters]
num_conds = 3
"""
SCREENS = {
    "instructions": "Judge how likely each event is.",
    "check": "What will you judge?",
    "stage": 'How likely? <input type="range" name="judgment">',
    "questionnaire": 'How old are you? <input name="age" value="30">',
}
PSITURK_TASK = f"""\
const psiTurk = new PsiTurk(uniqueId, adServerLoc, mode);
const loaded = psiTurk.preloadPages({[f"{page}.html" for page in SCREENS]});
const save = () => new Promise((success) => psiTurk.saveData({{ success }}));
function show(page) {{
  psiTurk.showPage(page + ".html");
  return new Promise((next) => $("#next").click(() => next($("#next").hide())));
}}
$(window).on("load", async () => {{
  await loaded;
  await show("instructions");
  await show("check");
  psiTurk.finishInstructions();
  for (let trial = 1; trial <= {N_TRIALS}; trial++) {{
    await show("stage");
    psiTurk.recordTrialData({{ trial, judgment: $("input").val() }});
    await save();
  }}
  await show("questionnaire");
  psiTurk.recordUnstructuredData("age", $("input").val());
  await save();
  psiTurk.completeHIT();
}});
"""

OTREE_APP = f"""\
from otree.api import *

class C(BaseConstants):
    NAME_IN_URL = "judge"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = {N_TRIALS}

class Subsession(BaseSubsession):
    pass

class Group(BaseGroup):
    pass

class Player(BasePlayer):
    judgment = models.IntegerField(min=0, max=100)
    rt_ms = models.FloatField()
    age = models.IntegerField()

class Consent(Page):
    @staticmethod
    def is_displayed(player):
        return player.round_number == 1

class Check(Consent):
    pass

class Judge(Page):
    form_model = "player"
    form_fields = ["judgment", "rt_ms"]

class Thanks(Page):
    @staticmethod
    def is_displayed(player):
        return player.round_number == C.NUM_ROUNDS

class Questionnaire(Thanks):
    form_model = "player"
    form_fields = ["age"]

page_sequence = [Consent, Check, Judge, Questionnaire, Thanks]
"""
OTREE_PAGES = {
    "Consent": "Do you agree? {{ next_button }}",
    "Check": SCREENS["instructions"] + SCREENS["check"] + "{{ next_button }}",
    "Judge": SCREENS["stage"] + '<input type="hidden" name="rt_ms" value="1">{{ next_button }}',
    "Questionnaire": SCREENS["questionnaire"] + "{{ next_button }}",
    "Thanks": "Thank you.",
}


def _install(peer, folder):
    """The variables under which the peer's commands run. It sees none of the user's settings."""
    home = ENVIRONMENTS / peer
    if not (home / "bin" / peer).exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python=3.11", home], check=True)
        subprocess.run([*uv, "pip", "install", f"--python={home}", *REQUIREMENTS[peer]], check=True)
        # A browser asks again for a file that changed moments ago, which would cost the peer.
        last_month = time.time() - 30 * 86_400
        for path in home.glob(f"lib/*/site-packages/{peer}/**/static/**/*"):
            os.utime(path, (last_month, last_month))
    folder.mkdir(parents=True)
    return {
        "PATH": f"{home / 'bin'}{os.pathsep}{os.defpath}",
        "HOME": str(folder),
        "OTREE_PRODUCTION": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "unused",
        "AWS_SECRET_ACCESS_KEY": "unused",
    }


def _run(command, folder, environment):
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)


async def _psiturk_visit(visit):
    send, rng = visit.connection.send, Random(visit.name)
    for page in ("pub", "consent"):
        await visit.open("GET", f"/{page}?{_psiturk_query(visit.name)}")
    await visit.fetch(["/static/fonts/glyphicons-halflings-regular.woff"])  # Named in its styles.
    await visit.think()
    await visit.open("GET", f"/exp?{_psiturk_query(visit.name)}")
    unique = f"{visit.name}:{visit.name}"
    state = json.loads((await send("GET", f"/sync/{unique}")).body) | {"data": []}
    await visit.fetch(f"/{page}.html" for page in SCREENS)
    await visit.think()
    await send("PUT", f"/sync/{unique}", json.dumps(state).encode())
    await send("POST", "/inexp", urlencode({"uniqueId": unique}).encode(), FORM)
    for trial in range(1, N_TRIALS + 1):
        row = {"uniqueid": unique, "current_trial": trial, "trialdata": response(trial, rng)}
        state["data"].append(row)
        await visit.save("PUT", f"/sync/{unique}", json.dumps(state).encode())
    state["questiondata"] = {"age": 30}
    await visit.save("PUT", f"/sync/{unique}", json.dumps(state).encode())
    await visit.think()
    await visit.open("GET", f"/complete?{urlencode({'uniqueId': unique, 'mode': 'live'})}")


def _psiturk_query(name):
    return urlencode({"hitId": "hit", "assignmentId": name, "workerId": name, "mode": "live"})


def _psiturk_browse(page, site):
    for path in ("pub", "consent", "exp"):
        page.goto(f"{site}/{path}?{_psiturk_query('chromium')}")
    for _ in range(N_TRIALS + 3):
        page.click("#next")
    page.wait_for_url("**/complete?*")


@contextmanager
def psiturk(folder, postgres=None):
    """psiTurk's own example project with our screens, and its default number of processes."""
    environment, port = _install("psiturk", folder), free_port()
    _run(["psiturk-setup-example"], folder, environment)
    project = folder / "psiturk-example"
    (project / "static" / "js" / "task.js").write_text(PSITURK_TASK)
    for page, content in SCREENS.items():
        (project / "templates" / f"{page}.html").write_text(
            f'{content}<button id="next">Next</button>'
        )
    url = postgres.new_database() if postgres else f"sqlite:///{project / 'participants.db'}"
    database_url = url.replace("postgresql:", "postgres:")
    (project / "config.txt").write_text(PSITURK_CONFIG.format(database_url=database_url, port=port))
    # Its processes would otherwise race to make the tables.
    _run(["python", "-c", "import psiturk.experiment"], project, environment)
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))

    def count_trials():
        with engine.connect() as db:
            saved = db.scalars(text("SELECT datastring FROM assignments"))
            return sum(len(json.loads(state)["data"]) for state in saved if state)

    with serving_command(["psiturk-server"], project, environment, port) as process:
        pids = [process.pid, *([postgres.pid] if postgres else [])]
        yield System(port, pids, _psiturk_visit, _psiturk_browse, count_trials)
    engine.dispose()


@contextmanager
def otree(folder, *, places):
    """An app of plain pages in production mode, with a session of `places` made beforehand."""
    environment, port = _install("otree", folder), free_port()
    _run(["otree", "startproject", "project", "--noinput"], folder, environment)
    project = folder / "project"
    with (project / "settings.py").open("a") as settings:
        settings.write('\nSESSION_CONFIGS = [dict(name="judge", app_sequence=["judge"], ')
        settings.write("num_demo_participants=1)]\n")
    (project / "judge").mkdir()
    (project / "judge" / "__init__.py").write_text(OTREE_APP)
    for page, content in OTREE_PAGES.items():
        template = "{{ block title }}Study{{ endblock }}{{ block content }}" + content
        (project / "judge" / f"{page}.html").write_text(template + "{{ endblock }}")

    command = ["otree", "prodserver", f"127.0.0.1:{port}"]
    with (
        serving_command(command, project, environment, port) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=300) as http,
    ):
        wanted = {"session_config_name": "judge", "num_participants": places}
        session = http.post("/api/sessions", json=wanted).raise_for_status().json()
        link = urlsplit(session["session_wide_url"]).path

        async def take_part(visit):
            rng = Random(visit.name)
            page = await visit.open("GET", f"{link}?participant_label={visit.name}")
            for _ in ("Consent", "Check"):
                await visit.think()
                page = await visit.open("POST", page.path, b"", FORM)
            for trial in range(1, N_TRIALS + 1):
                form = urlencode(response(trial, rng)).encode()
                page = await visit.save("POST", page.path, form, FORM)
            page = await visit.save("POST", page.path, b"age=30", FORM)
            if "Thanks" not in page.path:
                raise WireError(f"ended at {page.path}")
            await visit.think()

        def browse(page, site):
            page.goto(f"{site}{link}?participant_label=chromium")
            for _ in range(N_TRIALS + 3):
                with page.expect_navigation():
                    page.click(".otree-btn-next")
            page.wait_for_url("**/Thanks/*")

        def count_trials():
            table = http.get("/api/export_app", params={"app": "judge"}).raise_for_status().text
            return sum(bool(row["player.judgment"]) for row in csv.DictReader(io.StringIO(table)))

        yield System(port, [process.pid], take_part, browse, count_trials)
