"""What the fakes of Prolific and MTurk share: a loopback server, faults, and scripted people.

    with FakeProlific() as prolific, serving(workspace) as server:
        recruit_through(workspace, "exp1", "prolific", server.url)
        cli("--workspace", workspace.folder, "recruit", "draft", "exp1")
        cli("--workspace", workspace.folder, "recruit", "publish", "exp1", "--yes")
        receipts = prolific.send_people(20)
        cli("--workspace", workspace.folder, "pay", "exp1", "--send", "--yes")
        prolific.settle()
        assert prolific.received() == receipts

While a fake runs, the environment points Hunchlab at it, so start it before any server.
"""

import json
import os
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import httpx

from harness.participants import answer
from hunchlab.client import Tab
from hunchlab.experiments.loading import dump_study, load_study

# The ways in which a call can go wrong: whether the recruiter acts on it, and the status sent.
FAULTS = {
    "lost request": (False, None),
    "lost reply": (True, None),
    "429": (False, 429),
    "429 after acting": (True, 429),
    "500 after acting": (True, 500),
    "400": (False, 400),
    "400 after acting": (True, 400),
    "403": (False, 403),
}


def environment(url):
    """Variables under which no call can reach a real recruiter, or use real credentials."""
    return {
        "HUNCHLAB_PROLIFIC_URL": url,
        "HUNCHLAB_MTURK_URL": url,
        "PROLIFIC_TOKEN": "a-made-up-prolific-token",
        "AWS_ACCESS_KEY_ID": "made-up-key",
        "AWS_SECRET_ACCESS_KEY": "a-made-up-aws-secret",
        "AWS_SESSION_TOKEN": "",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }


def recruit_through(workspace, name, service, public_url=None, **recruitment):
    """Edit a study's file so that it uses `service`, and return the study."""
    study = load_study(name, workspace.folder)
    changes = {"service": service, "public_url": public_url, **recruitment}
    study = study.revised(recruitment=study.recruitment.model_dump() | changes)
    (workspace.studies_folder / f"{name}.toml").write_text(dump_study(study), encoding="utf-8")
    return study


class Fails(Exception):
    def __init__(self, status, detail, **more):
        self.status, self.detail, self.more = status, detail, more


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


@dataclass
class Reply:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Work:
    """A submission or an assignment."""

    id: str
    person: str
    listing: str
    status: str
    reward_cents: int
    code: str | None = None
    return_requested: str | None = None
    bonuses: list = field(default_factory=list)


@dataclass
class Books:
    """All that a fake remembers, so that a test can copy it."""

    listings: dict = field(default_factory=dict)
    work: dict = field(default_factory=dict)
    batches: dict = field(default_factory=dict)
    tokens: set = field(default_factory=set)  # Those of the bonuses granted in the last 24 hours.
    queued: list = field(default_factory=list)  # (work ID, cents, or None for an approval)
    received: Counter = field(default_factory=Counter)
    funds_cents: int = 1_000_000


class LoopbackServer:
    """Answers each request with `self.respond(request)`. None hangs up without a reply."""

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.respond = self.respond
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    """One request a connection, so that no client is left holding a socket when a test ends."""

    disable_nagle_algorithm = True

    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        reply = self.server.respond(request)
        if reply is None:
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PATCH = do_GET

    def log_message(self, *message):
        pass


class FakeRecruiter(LoopbackServer):
    """Money that a fake has accepted stays queued, and out of its records, until `settle()`."""

    def __init__(self):
        self.books = Books()
        self.calls = []  # The name of each API call.
        self.faults = {}  # A key of FAULTS, to happen once, by a call's name or its number from 0.
        self.after_acting = lambda name: None
        self._lock = threading.RLock()

    def __enter__(self):
        super().__enter__()
        self._environment = mock.patch.dict(os.environ, environment(self.url))
        self._environment.start()
        return self

    def __exit__(self, *error):
        self._environment.stop()
        super().__exit__(*error)

    def respond(self, request):
        if request.path.startswith("/join/"):
            return Reply(302, headers={"Location": self.accept(request.path.split("/")[-1])})
        with self._lock:
            name, act = self.route(request)
            fault = self.faults.pop(len(self.calls), None) or self.faults.pop(name, None)
            self.calls.append(name)
            acts, status = FAULTS[fault] if fault else (True, None)
            try:
                reply = act() if acts else None
            except Fails as failure:
                reply = self.error(failure.status, failure.detail, **failure.more)
        self.after_acting(name)
        if fault:
            return status and self.error(status, "Something went wrong.")
        return reply

    def link(self, person):
        """The recruiter's own link, which takes a place and redirects to the newest listing."""
        return f"{self.url}/join/{person}"

    def work_of(self, person):
        return next(work for work in reversed(self.books.work.values()) if work.person == person)

    def settle(self):
        with self._lock:
            for work_id, cents in self.books.queued:
                work = self.books.work[work_id]
                if cents is None:
                    self.approve(work.person)
                else:
                    work.bonuses.append(cents)
                    self.books.received[work.person] += cents
            self.books.queued.clear()

    def approve(self, person):
        """As the researcher would on the recruiter's site."""
        work = self.work_of(person)
        if work.status != self.APPROVED:
            work.status = self.APPROVED
            self.books.received[person] += work.reward_cents

    def pay_bonus(self, person, cents):
        """As the researcher would on the recruiter's site."""
        self.books.queued.append((self.work_of(person).id, cents))
        self.settle()

    def received(self):
        """Cents by person."""
        return dict(self.books.received)

    def send_people(self, count, *, study="exp1", respond=None):
        """Take people from `link` to handing in, and return the total that each was shown.

        `study` is a Study or a built-in one's name. `respond(number, trials)` gives the responses.
        """
        questions = load_study(study).comprehension.questions
        answers = [question.options.index(question.answer) for question in questions]
        first, receipts = len(self.books.work), {}
        with httpx.Client(trust_env=False, timeout=60) as http:
            for number in range(first, first + count):
                person = self.person(number)
                tab = Tab(http, self.link(person))
                run = tab.consent()
                run = tab.check(answers) if run.stage == "check" else run
                tab.save((respond or miss_some)(number, run.trials))
                run = tab.finish()
                self.hand_in(person, run.exit.url, run.exit.form)
                receipts[person] = run.receipt.total_cents
        return receipts


def miss_some(number, trials):
    """Answers that make bonuses differ: person 0 misses no deadline, person 1 one, and so on."""
    missed = {"judgment": None, "rt_ms": None, "timed_out": True}
    count = number % (len(trials) + 1)
    return [answer(trial, **missed if i < count else {}) for i, trial in enumerate(trials)]
