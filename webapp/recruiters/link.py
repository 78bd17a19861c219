"""A plain link, for a class or a lab: `/s/STUDY`, or `/s/STUDY?id=ID` to know who took part."""

from collections.abc import Mapping

from hunchlab.experiments.study import Study
from hunchlab.webapp.protocol import Exit
from hunchlab.webapp.recruiters.interface import Entry, Outcome, checked_id, parameter


class PlainLink:
    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        given = parameter(query, "id")
        return Entry(None if given is None else checked_id(given))

    def exit(self, study: Study, entry: Entry, outcome: Outcome, code: str | None) -> Exit:
        return Exit(code=code)
