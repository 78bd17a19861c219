"""The participant's API, whose messages `protocol` describes.

Twelve of a participant's thirteen requests come here, and they need none of Flask's routing,
contexts or sessions. So this is plain WSGI in front of the Flask app, which gets everything else.
"""

import gzip
import logging
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from pydantic import BaseModel, ValidationError
from werkzeug.http import parse_accept_header
from werkzeug.wsgi import get_content_length

from hunchlab.experiments.languages.lexicon import Lexicon, Phrase
from hunchlab.webapp.errors import DATABASE_FAILURES, Refusal, without_database
from hunchlab.webapp.participant import enrolment, runs
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.participant.replies import RunState, describe
from hunchlab.webapp.protocol import MAX_BODY_BYTES, Checking, Entering, Practising, Saving, Signed

log = logging.getLogger(__name__)

STEPS: dict[str, tuple[type[BaseModel], Callable[[Context, Any], BaseModel | RunState]]] = {
    "/api/consent": (Entering, enrolment.consent),
    "/api/decline": (Entering, enrolment.decline),
    "/api/resume": (Entering, enrolment.resume),
    "/api/check": (Checking, runs.check),
    "/api/save": (Saving, runs.save),
    "/api/feedback": (Practising, runs.feedback),
    "/api/finish": (Signed, runs.finish),
    "/api/withdraw": (Signed, runs.withdraw),
}
# Up to this, a reply arrives in one round trip. The timeline of a long study is far longer.
_SMALL_BYTES = 14_000
_HEADERS = [
    ("Content-Type", "application/json"),
    ("Cache-Control", "no-store"),
    ("X-Content-Type-Options", "nosniff"),
]


def with_api(context: Context, pages: WSGIApplication) -> WSGIApplication:
    def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not environ["PATH_INFO"].startswith("/api/"):
            return pages(environ, start_response)
        reply = _reply(context, environ)
        status, headers = HTTPStatus.OK, _HEADERS
        if isinstance(reply, Refusal):
            status, headers = HTTPStatus(reply.status), headers + reply.headers
            lexicon = context.catalog.lexicon(environ.get("HTTP_HUNCHLAB_STUDY", ""))
            reply = reply.failure(lexicon or Lexicon())
        content = reply.model_dump_json().encode()
        if len(content) > _SMALL_BYTES and _accepts_gzip(environ):
            content = gzip.compress(content, compresslevel=1)
            headers = [*headers, ("Content-Encoding", "gzip")]
        start_response(
            f"{status} {status.phrase}", [*headers, ("Content-Length", f"{len(content)}")]
        )
        return [content]

    return app


def _accepts_gzip(environ: WSGIEnvironment) -> bool:
    return bool(parse_accept_header(environ.get("HTTP_ACCEPT_ENCODING"))["gzip"])


def _reply(context: Context, environ: WSGIEnvironment) -> BaseModel | Refusal:
    try:
        return _take_step(context, environ)
    except Refusal as refusal:
        return refusal
    except DATABASE_FAILURES as error:
        return without_database(error)
    except Exception:
        log.exception("%s failed", environ["PATH_INFO"])
        return Refusal("unavailable", status=500)


def _take_step(context: Context, environ: WSGIEnvironment) -> BaseModel:
    if environ["PATH_INFO"] not in STEPS:
        raise Refusal("malformed", "The API has no such path.", status=404)
    if environ["REQUEST_METHOD"] != "POST":
        raise Refusal("malformed", "The API takes only POST requests.", status=405)
    model, step = STEPS[environ["PATH_INFO"]]
    if model is Entering:
        context.entry_limit.count(environ.get("REMOTE_ADDR", ""))
    result = step(context, _parse(model, _read_body(environ)))
    return describe(context, result) if isinstance(result, RunState) else result


def _read_body(environ: WSGIEnvironment) -> bytes:
    declared = get_content_length(environ)  # A proxy may send a body without one.
    if (declared or 0) <= MAX_BODY_BYTES:
        content: bytes = environ["wsgi.input"].read(declared or MAX_BODY_BYTES + 1)
        if len(content) <= MAX_BODY_BYTES:
            return content
    raise Refusal("malformed", f"A request may hold {MAX_BODY_BYTES:,} bytes.", status=413)


def _parse(model: type[BaseModel], content: bytes) -> BaseModel:
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "extra_forbidden":  # As from a page that stayed open during an upgrade.
            raise Refusal("malformed", Phrase("out_of_date")) from None
        where = ".".join(map(str, fault["loc"]))[:100] or "body"
        message = f"The server stored none of this request ({where}: {fault['msg']})."
        raise Refusal("malformed", message) from None
