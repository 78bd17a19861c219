"""The reasons for which the server turns a participant's request down."""

import logging
from collections.abc import Sequence

from sqlalchemy import exc

from hunchlab.webapp.protocol import ErrorCode, Failure

log = logging.getLogger(__name__)

DATABASE_FAILURES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)

_GO_BACK = "Please go back to where you found the study and open it from there."

_REASONS: dict[ErrorCode, tuple[int, str, str]] = {
    "malformed": (
        400,
        "That did not work",
        "The server could not read this request, and stored none of it.",
    ),
    "bad_id": (400, "This link has a fault", f"Your participant ID cannot be read. {_GO_BACK}"),
    "not_accepted": (200, "Accept this HIT to begin", "The study opens here once you accept it."),
    "unverified": (403, "This link was not recognised", _GO_BACK),
    "bad_token": (
        401,
        "This page has expired",
        "Please open the study's link again. The answers that were already sent are saved.",
    ),
    "took_part": (
        403,
        "You have already taken part",
        "You took part in this study or in one with the same questions, so you cannot join this "
        "one. Thank you for your interest.",
    ),
    "paused": (403, "This study is paused", "It is not taking new participants at the moment."),
    "full": (403, "This study is full", "It has all the participants that it needs. Thank you."),
    "no_study": (404, "There is no study here", "Please check the link that you were given."),
    "not_enrolled": (404, "You have not begun", "You have not begun this study yet."),
    "stale_tab": (
        409,
        "The study is open somewhere else",
        "You opened this study in another tab or browser. Please continue there, or reload this "
        "page to continue here. Your answers are saved.",
    ),
    "wrong_stage": (
        409,
        "This page is out of step",
        "Please reload the page to continue. The answers that were already sent are saved.",
    ),
    "missing_trials": (
        409,
        "Some answers have not arrived",
        "Some of your answers have not reached us yet. Please reload the page to complete them.",
    ),
    "gone": (410, "You have left this study", "Your answers have been deleted."),
    "too_fast": (429, "Too many requests", "Please wait a moment and try again."),
    "unavailable": (
        503,
        "The study is unavailable for a moment",
        "The server cannot store anything just now. Please keep this page open and try again.",
    ),
}


class Refusal(Exception):
    """A request that is turned down. Raising it inside a transaction stores nothing."""

    def __init__(
        self,
        error: ErrorCode,
        message: str | None = None,
        *,
        status: int | None = None,
        missing: Sequence[int] = (),
    ) -> None:
        super().__init__(error)
        usual_status, self.title, usual_message = _REASONS[error]
        self.status = status or usual_status
        self.headers = [("Retry-After", "60")] if error == "too_fast" else []
        self.failure = Failure(error=error, message=message or usual_message, missing=list(missing))


def faulty_link(cause: str) -> Refusal:
    """The refusal of a link that does not say who has arrived."""
    return Refusal("bad_id", f"{cause} {_GO_BACK} If this happens again, tell the researcher.")


def without_database(error: exc.SQLAlchemyError) -> Refusal:
    """The refusal for one of `DATABASE_FAILURES`, whose cause goes to the log."""
    log.error("The database failed: %s", getattr(error, "orig", error))
    return Refusal("unavailable")
