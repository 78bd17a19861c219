"""One printable page of all that a participant sees, and of all that is stored about them."""

from datetime import UTC, datetime
from importlib.metadata import version

from hunchlab.experiments.cost import describe_study, hourly_cents
from hunchlab.experiments.scoring import max_bonus_cents
from hunchlab.experiments.study import Study
from hunchlab.webapp.console.fields import FLAGS, stored_fields
from hunchlab.webapp.console.rendering import render
from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.protocol import ErrorCode, Failure
from hunchlab.webapp.studies.versions import StudyVersion

_REFUSALS: list[ErrorCode] = ["took_part", "full", "paused", "bad_id", "stale_tab", "unavailable"]


def ethics_page(study: Study) -> str:
    """HTML that needs no other file. The texts are those that the server sends to a browser."""
    minutes, least = study.minutes, study.pay.base_cents
    pay = least, least + max_bonus_cents(study.timeline)
    served = StudyVersion(study.version, study)
    return render(
        "ethics.html",
        study=study,
        view=served.view,
        debrief=served.debrief,
        minutes=minutes,
        pay=pay,
        hourly=[hourly_cents(cents, minutes) for cents in pay],
        records=stored_fields(study),
        flags=FLAGS,
        refusals=_notices(study),
        presenter=served.presenter,
        today=datetime.now(UTC).date(),
        release=version("hunchlab"),
    )


def _notices(study: Study) -> list[Failure]:
    refusals = [
        Refusal(error, describe_study(study)) if error == "not_accepted" else Refusal(error)
        for error in (*_REFUSALS, *study.recruitment.rules.refusals)
    ]
    return [refusal.failure(study.lexicon) for refusal in refusals]
