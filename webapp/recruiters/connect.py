"""CloudResearch Connect: who has arrived, and the redirect that completes their assignment."""

from collections.abc import Mapping

from hunchlab.experiments.study import Study
from hunchlab.webapp.protocol import Exit
from hunchlab.webapp.recruiters.interface import (
    Entry,
    Outcome,
    checked_id,
    listing_detail,
    parameter,
)


class Connect:
    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        person = checked_id(parameter(query, "participantId"))
        return Entry(person, listing_detail(query, "projectId"))

    def exit(self, study: Study, entry: Entry, outcome: Outcome, code: str | None) -> Exit:
        settings = study.recruitment.connect
        # The redirect claims full pay, so nobody who left early may see it.
        if outcome != "finished" or settings is None:
            return Exit(code=code)
        return Exit(url=settings.completion_url, recruiter="Connect")
