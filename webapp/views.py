"""The participant's page and API. `protocol` describes the messages."""

from typing import TypeVar

from flask import Blueprint, Response, render_template, request
from pydantic import BaseModel, ValidationError

from hunchlab.webapp import entry, runs
from hunchlab.webapp.assets import html_response
from hunchlab.webapp.protocol import Checking, Ending, Entering, Saving, Signed
from hunchlab.webapp.refusals import Refusal
from hunchlab.webapp.site import Site, current_site
from hunchlab.webapp.standing import describe

Body = TypeVar("Body", bound=BaseModel)

blueprint = Blueprint("participant", __name__)


@blueprint.get("/s/<name>", strict_slashes=False)
def page(name: str) -> Response:
    boot = entry.open_link(_entering(), name, request.args)
    html = render_template("participant.html", title=boot.study.title, boot=boot.model_dump())
    return html_response(html)


@blueprint.post("/api/consent")
def consent() -> Response:
    site = _entering()
    standing = entry.consent(site, _body(Entering))
    # After a reload, the page may hold a newer version than the one that this person began.
    return json_response(describe(site, standing, with_study=standing.participant.resumes > 0))


@blueprint.post("/api/resume")
def resume() -> Response:
    site = _entering()
    return json_response(describe(site, entry.resume(site, _body(Entering)), with_study=True))


@blueprint.post("/api/check")
def check() -> Response:
    site = current_site()
    return json_response(describe(site, runs.check(site, _body(Checking))))


@blueprint.post("/api/save")
def save() -> Response:
    return json_response(runs.save(current_site(), _body(Saving)))


@blueprint.post("/api/finish")
def finish() -> Response:
    site = current_site()
    return json_response(describe(site, runs.finish(site, _body(Ending))))


@blueprint.post("/api/withdraw")
def withdraw() -> Response:
    site = current_site()
    return json_response(describe(site, runs.withdraw(site, _body(Signed))))


def json_response(reply: BaseModel) -> Response:
    return Response(reply.model_dump_json(), content_type="application/json")


def _entering() -> Site:
    """The site, once this request has been counted against its address."""
    site = current_site()
    site.entry_limit.count(request.remote_addr or "")
    return site


def _body(model: type[Body]) -> Body:
    try:
        return model.model_validate_json(request.get_data())
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))[:100] or "body"
        message = f"The server stored none of this request ({where}: {fault['msg']})."
        raise Refusal("malformed", message) from None
