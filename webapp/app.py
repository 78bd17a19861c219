"""Build the Flask app."""

import logging
import time
from collections.abc import Callable

from flask import Flask, Response, render_template, request
from sqlalchemy import exc, select
from werkzeug.exceptions import HTTPException

from hunchlab.webapp import views
from hunchlab.webapp.assets import add_static_files, html_response
from hunchlab.webapp.protocol import MAX_BODY_BYTES
from hunchlab.webapp.refusals import Refusal
from hunchlab.webapp.site import Site, current_site
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.schema import study_controls
from hunchlab.webapp.workspace import Workspace

log = logging.getLogger(__name__)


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
    app.register_error_handler(Refusal, refuse)
    app.register_error_handler(HTTPException, refuse_bad_request)
    for failure in (exc.OperationalError, exc.InterfaceError, exc.TimeoutError):
        app.register_error_handler(failure, refuse_without_database)
    return app


def front_door() -> Response:
    # Studies are not listed: only people who were given a link should find one.
    return _notice("Hunchlab", "To take part in a study, please open the link that you were given.")


def healthz() -> Response:
    with current_site().store.reading() as db:
        db.execute(select(study_controls).limit(1)).all()
    return Response("ok\n", content_type="text/plain")


def refuse(refusal: Refusal) -> Response:
    if request.path.startswith(("/api/", "/healthz")):
        return views.json_response(refusal.failure, refusal.status)
    response = _notice(refusal.title, refusal.failure.message)
    response.status_code = refusal.status
    return response


def refuse_bad_request(error: HTTPException) -> Response:
    if error.code == 500:
        return refuse(Refusal("unavailable", status=500))
    if error.code == 404 and not request.path.startswith("/api/"):
        return refuse(Refusal("no_study"))
    return refuse(Refusal("malformed", error.description, status=error.code))


def refuse_without_database(error: exc.SQLAlchemyError) -> Response:
    log.error("The database failed: %s", getattr(error, "orig", error))
    return refuse(Refusal("unavailable"))


def _notice(title: str, message: str) -> Response:
    return html_response(render_template("notice.html", title=title, message=message))
