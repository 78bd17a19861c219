"""The pages that need no login, and the health check."""

import secrets

from flask import Blueprint, Response, render_template, request
from sqlalchemy import delete, insert

from hunchlab.webapp.assets import html_response
from hunchlab.webapp.entry import open_link
from hunchlab.webapp.site import current_site
from hunchlab.webapp.store.schema import health_checks

blueprint = Blueprint("participant", __name__)


@blueprint.get("/s/<name>", strict_slashes=False)
def page(name: str) -> Response:
    site = current_site()
    site.entry_limit.count(request.remote_addr or "")
    boot = open_link(site, name, request.args)
    html = render_template("participant.html", title=boot.study.title, boot=boot.model_dump())
    response = html_response(html)
    # Chromium rounds paint times to 4 ms unless a page is isolated. The older way to isolate one,
    # Cross-Origin-Opener-Policy, would block a link that a sandboxed frame opens.
    response.headers["Document-Isolation-Policy"] = "isolate-and-require-corp"
    if boot.refusal and boot.refusal.error == "no_study":
        response.status_code = 404
    return response


@blueprint.get("/")
def front_door() -> Response:
    # Studies are not listed: only people who were given a link should find one.
    return notice("Hunchlab", "To take part in a study, please open the link that you were given.")


@blueprint.get("/healthz")
def healthz() -> Response:
    """200 only if an answer could be stored now."""
    site = current_site()
    site.run_limit.count(f"healthz {request.remote_addr}")
    with site.store.writing() as db:
        db.execute(insert(health_checks), {"filler": secrets.token_hex(8192)})
        db.execute(delete(health_checks))
    return Response("ok\n", content_type="text/plain")


def notice(title: str, message: str) -> Response:
    return html_response(render_template("notice.html", title=title, message=message))
