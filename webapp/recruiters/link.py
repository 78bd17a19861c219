"""A plain link, which needs no ID."""

from collections.abc import Mapping

from hunchlab.experiments.services.registry import SERVICES
from hunchlab.experiments.study import Study
from hunchlab.webapp.recruiters.interface import Entry, Recruiter, checked_id, parameter


class LinkRecruiter(Recruiter):
    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        # A researcher may post a plain link on any service, which then adds its own parameter.
        for service in SERVICES.values():
            if (given := parameter(query, service.id_parameter)) is not None:
                return Entry(checked_id(given))
        return Entry(None)
