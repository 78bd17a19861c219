"""The recruiter and the entry link for each value of `recruitment.service`."""

from collections.abc import Callable

from hunchlab.experiments.study import Study
from hunchlab.webapp.recruiters.connect import Connect
from hunchlab.webapp.recruiters.interface import Recruiter
from hunchlab.webapp.recruiters.link import PlainLink
from hunchlab.webapp.recruiters.mturk import MTurk
from hunchlab.webapp.recruiters.prolific import Prolific
from hunchlab.webapp.recruiters.repeats import WithoutRepeats
from hunchlab.webapp.recruiters.sona import Sona
from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.database import Store

# The recruiter fills these in, and would not recognise them percent-encoded. MTurk and Connect
# add their own parameters.
_PLACEHOLDERS = {
    "prolific": "?PROLIFIC_PID={{%PROLIFIC_PID%}}"
    "&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
    "sona": "?survey_code=%SURVEY_CODE%",
}


def make_recruiters(
    signatures: Signatures, store: Store, now: Callable[[], int]
) -> dict[str, Recruiter]:
    return {
        "link": PlainLink(),
        "prolific": WithoutRepeats("prolific", Prolific(signatures, store), signatures, store),
        "mturk": WithoutRepeats("mturk", MTurk(), signatures, store),
        "connect": WithoutRepeats("connect", Connect(), signatures, store),
        "sona": Sona(signatures, store, now),
    }


def entry_link(study: Study, base_url: str) -> str:
    """The link to give the recruiter. `recruitment.public_url`, if set, replaces `base_url`."""
    recruitment = study.recruitment
    site = (recruitment.public_url or base_url).rstrip("/")
    return f"{site}/s/{study.name}{_PLACEHOLDERS.get(recruitment.service, '')}"
