"""Mechanical Turk on loopback, for real boto3, built from its published API description."""

import json
import re
import time
from decimal import Decimal
from functools import partial
from html import escape
from urllib.parse import urlencode
from xml.etree import ElementTree

from tests.support.fake_recruiter import Fails, FakeRecruiter, Reply, Work

ORIGIN = "https://www.mturk.com"
MAX_PAGE_SIZE = 40  # Less than a client might ask for.

_SCHEMA = (
    "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/"
    "ExternalQuestion.xsd"
)
_NO_HIT = "AWS.MechanicalTurk.HITDoesNotExist"
_NAMES = {"ApproveAssignment": "approve", "SendBonus": "pay", "CreateHIT": "create"}


class FakeMTurk(FakeRecruiter):
    """Unless it `keeps_tokens`, a repeated bonus is paid again, as after a token's 24 hours."""

    service = "mturk"
    APPROVED = "Approved"
    keeps_tokens = False

    # The worker's side

    def person(self, number):
        return f"A{number:012d}W"

    def preview(self):
        return self._task_url(assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE")

    def accept(self, person):
        """Accept the newest HIT, and return the address for its frame."""
        hit = [*self.books.listings.values()][-1]
        assert hit["Expiration"] > time.time()
        work_id = f"3{len(self.books.work):028d}Z"
        self.books.work[work_id] = Work(work_id, person, hit["HITId"], None, _cents(hit["Reward"]))
        return self._task_url(assignmentId=work_id, workerId=person, turkSubmitTo=f"{ORIGIN}/")

    def frame(self, url):
        """The address of a page that shows `url` as the worker site does, in a sandboxed frame."""
        return f"{self.url}/frame?{urlencode({'src': url})}"

    def hand_in(self, person, url, form):
        work = self.work_of(person)
        assert url == f"{ORIGIN}/mturk/externalSubmit"
        assert form["assignmentId"] == work.id
        assert len(form) > 1
        work.status = "Submitted"

    def _task_url(self, **parameters):
        hit = [*self.books.listings.values()][-1]
        url = ElementTree.fromstring(hit["Question"]).findtext(f"{{{_SCHEMA}}}ExternalURL")
        return f"{url}?{urlencode({'hitId': hit['HITId'], **parameters})}"

    # The API

    def respond(self, request):
        if request.method != "GET" or request.path.startswith("/join/"):
            return super().respond(request)
        page = (
            '<!doctype html><iframe sandbox="allow-scripts allow-forms allow-same-origin" '
            f'width="1200" height="700" src="{escape(request.query.get("src", ""))}"></iframe>'
        )
        return Reply(200, page.encode(), {"Content-Type": "text/html"})

    def route(self, request):
        service, operation = request.headers["X-Amz-Target"].split(".")
        assert service == "MTurkRequesterServiceV20170117"
        assert "/us-east-1/mturk-requester/" in request.headers["Authorization"]
        act = partial(getattr(self, f"_{operation}"), **json.loads(request.body))
        return _NAMES.get(operation, operation), lambda: Reply(200, act())

    def error(self, status, detail, **more):
        kind = {429: "ThrottlingException", 500: "ServiceFault"}.get(status, "RequestError")
        return Reply(status, {"__type": kind, "Message": detail, **more})

    def _CreateHIT(self, Reward, Question, MaxAssignments, LifetimeInSeconds, **rest):
        _cents(Reward)
        if ElementTree.fromstring(Question).find(f"{{{_SCHEMA}}}FrameHeight") is None:
            raise Fails(400, "The question is not valid.")
        hit_id = f"3HIT{self.calls.count('create'):026d}"
        self.books.listings[hit_id] = rest | {
            "HITId": hit_id,
            "HITStatus": "Assignable",
            "Reward": Reward,
            "Question": Question,
            "MaxAssignments": MaxAssignments,
            "Expiration": time.time() + LifetimeInSeconds,
        }
        return self._GetHIT(hit_id)

    def _GetHIT(self, HITId):
        if HITId not in self.books.listings:
            raise Fails(400, f"Hit {HITId} does not exist.", TurkErrorCode=_NO_HIT)
        return {"HIT": self.books.listings[HITId]}

    def _ListHITs(self, **paging):
        hits = [hit for hit in self.books.listings.values() if hit["HITStatus"] != "Disposed"]
        return _page("HITs", hits, **paging)

    def _UpdateExpirationForHIT(self, HITId, ExpireAt):
        self._GetHIT(HITId)["HIT"]["Expiration"] = ExpireAt
        return {}

    def _ListAssignmentsForHIT(self, HITId, **paging):
        if self._GetHIT(HITId)["HIT"]["HITStatus"] == "Disposed":
            raise Fails(400, f"Hit {HITId} does not exist.", TurkErrorCode=_NO_HIT)
        items = [
            {"AssignmentId": work.id, "WorkerId": work.person, "AssignmentStatus": work.status}
            for work in self.books.work.values()
            if work.listing == HITId and work.status  # Work under way is not listed.
        ]
        return _page("Assignments", items, **paging)

    def _ListBonusPayments(self, AssignmentId, **paging):
        bonuses = self.books.work[AssignmentId].bonuses
        items = [{"BonusAmount": f"{Decimal(cents) / 100:.2f}"} for cents in bonuses]
        return _page("BonusPayments", items, **paging)

    def _ApproveAssignment(self, AssignmentId):
        if self.books.work[AssignmentId].status != "Submitted":
            raise Fails(400, "This operation can be called with a status of: Submitted")
        self.books.queued.append((AssignmentId, None))
        return {}

    def _SendBonus(self, WorkerId, AssignmentId, BonusAmount, Reason, UniqueRequestToken):
        work, cents = self.books.work[AssignmentId], _cents(BonusAmount)
        if work.person != WorkerId or not work.status or not cents or len(UniqueRequestToken) > 64:
            raise Fails(400, "This bonus is not valid.")
        if cents > self.books.funds_cents:
            raise Fails(400, "This Requester has insufficient funds.")
        if self.keeps_tokens and UniqueRequestToken in self.books.tokens:
            said = f'The idempotency token "{UniqueRequestToken}" has already been processed.'
            raise Fails(400, said)
        self.books.tokens.add(UniqueRequestToken)
        self.books.funds_cents -= cents
        self.books.queued.append((AssignmentId, cents))
        return {}


def _cents(dollars):
    if not re.fullmatch(r"\d+(\.\d\d?)?", dollars):
        raise Fails(400, f"{dollars} is not an amount.")
    return int(Decimal(dollars) * 100)


def _page(key, items, MaxResults=10, NextToken="0"):
    start = int(NextToken)
    found = items[start : start + min(MaxResults, MAX_PAGE_SIZE)]
    # A token comes with every page that is not empty, the last included.
    return {key: found} | ({"NextToken": str(start + len(found))} if found else {})
