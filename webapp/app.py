"""Build the Flask app."""

import logging
import secrets
import time
from collections.abc import Callable

from flask import Flask, Response, render_template, request
from sqlalchemy import delete, exc, insert
from werkzeug.exceptions import HTTPException

from hunchlab.webapp import views
from hunchlab.webapp.assets import add_static_files, html_response
from hunchlab.webapp.protocol import MAX_BODY_BYTES
from hunchlab.webapp.proxies import behind_proxies
from hunchlab.webapp.refusals import Refusal
from hunchlab.webapp.site import Site, current_site
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.schema import health_checks
from hunchlab.webapp.workspace import Workspace

log = logging.getLogger(__name__)

# There is no `frame-ancestors` or `form-action`: recruiters frame the page, and it posts to them.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'"
)
PROTECTIVE_HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # An entry link holds the participant's ID.
    "Cache-Control": "no-store",
}


def create_app(
    workspace: Workspace, store: Store, *, clock: Callable[[], float] = time.time
) -> Flask:
    """The app for a workspace, over a store that `open_store` has migrated."""
    app = Flask("hunchlab.webapp", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.extensions["hunchlab"] = Site(workspace, store, clock)
    add_static_files(app)
    app.register_blueprint(views.blueprint)
    app.get("/")(front_door)
    app.get("/healthz")(healthz)
    app.after_request(add_protective_headers)
    app.register_error_handler(Refusal, refuse)
    app.register_error_handler(HTTPException, refuse_bad_request)
    for failure in (exc.OperationalError, exc.InterfaceError, exc.TimeoutError):
        app.register_error_handler(failure, refuse_without_database)
    app.wsgi_app = behind_proxies(app.wsgi_app, workspace.trusted_proxies)  # type: ignore[method-assign,assignment]
    return app


def front_door() -> Response:
    # Studies are not listed: only people who were given a link should find one.
    return _notice("Hunchlab", "To take part in a study, please open the link that you were given.")


def healthz() -> Response:
    """200 only if an answer could be stored now."""
    site = current_site()
    site.run_limit.count(f"healthz {request.remote_addr}")
    with site.store.writing() as db:
        db.execute(insert(health_checks), {"filler": secrets.token_hex(8192)})
        db.execute(delete(health_checks))
    return Response("ok\n", content_type="text/plain")


def add_protective_headers(response: Response) -> Response:
    """A view that needs another value for one of these sets its own."""
    for name, value in PROTECTIVE_HEADERS.items():
        if name not in response.headers:
            response.headers.add(name, value)
    return response


def refuse(refusal: Refusal) -> Response:
    if request.path.startswith(("/api/", "/healthz")):
        response = views.json_response(refusal.failure)
    else:
        response = _notice(refusal.title, refusal.failure.message)
    response.status_code = refusal.status
    if refusal.status == 429:
        response.headers["Retry-After"] = "60"
    return response


def refuse_bad_request(error: HTTPException) -> Response:
    if error.code == 500:
        return refuse(Refusal("unavailable", status=500))
    if error.code == 413:
        return refuse(Refusal("malformed", f"A request may hold {MAX_BODY_BYTES:,} bytes.", status=413))
    if error.code == 404 and not request.path.startswith("/api/"):
        return refuse(Refusal("no_study"))
    return refuse(Refusal("malformed", error.description, status=error.code))


def refuse_without_database(error: exc.SQLAlchemyError) -> Response:
    log.error("The database failed: %s", getattr(error, "orig", error))
    return refuse(Refusal("unavailable"))


def _notice(title: str, message: str) -> Response:
    return html_response(render_template("notice.html", title=title, message=message))
