"""The reasons for which the server turns a participant's request down."""

import logging
from collections.abc import Sequence

from sqlalchemy import exc

from hunchlab.experiments.languages.lexicon import Lexicon, Phrase
from hunchlab.webapp.protocol import ErrorCode, Failure

log = logging.getLogger(__name__)

DATABASE_FAILURES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)

# Each has the words CODE_title and CODE_text.
_STATUSES: dict[ErrorCode, int] = {
    "malformed": 400,
    "bad_id": 400,
    "not_accepted": 200,
    "unverified": 403,
    "bad_token": 401,
    "took_part": 403,
    "paused": 403,
    "full": 403,
    "no_study": 404,
    "not_enrolled": 404,
    "stale_tab": 409,
    "wrong_stage": 409,
    "missing_trials": 409,
    "gone": 410,
    "too_fast": 429,
    "unavailable": 503,
}


class Refusal(Exception):
    """A request that is turned down. Raising it inside a transaction stores nothing.

    A `message` that is plain text is not translated: it is the study's own, or is for whoever wrote
    a faulty link or client.
    """

    def __init__(
        self,
        error: ErrorCode,
        message: Phrase | str | None = None,
        *,
        status: int | None = None,
        missing: Sequence[int] = (),
    ) -> None:
        super().__init__(error)
        self.error, self.status = error, status or _STATUSES[error]
        self.headers = [("Retry-After", "60")] if error == "too_fast" else []
        self._message, self._missing = message or Phrase(f"{error}_text"), list(missing)

    def failure(self, lexicon: Lexicon) -> Failure:
        return Failure(
            error=self.error,
            title=lexicon.word(f"{self.error}_title"),
            message=lexicon.write(self._message),
            missing=self._missing,
        )


def faulty_link(cause: Phrase) -> Refusal:
    """The refusal of a link that does not say who has arrived."""
    return Refusal("bad_id", Phrase("faulty_link", cause=cause))


def without_database(error: exc.SQLAlchemyError) -> Refusal:
    """The refusal for one of `DATABASE_FAILURES`, whose cause goes to the log."""
    log.error("The database failed: %s", getattr(error, "orig", error))
    return Refusal("unavailable")
