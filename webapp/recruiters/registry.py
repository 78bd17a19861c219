"""The recruiter for each value of a study's `recruitment.service`."""

from hunchlab.webapp.recruiters.interface import Recruiter
from hunchlab.webapp.recruiters.link import PlainLink


def make_recruiters() -> dict[str, Recruiter]:
    return {"link": PlainLink()}
