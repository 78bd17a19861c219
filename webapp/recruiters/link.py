"""A plain link, for a class or a lab: `/s/STUDY`, or `/s/STUDY?id=ID` to know who took part."""

from collections.abc import Mapping

from hunchlab.experiments.study import Study
from hunchlab.webapp.protocol import Exit
from hunchlab.webapp.recruiters.interface import (
    ID_PARAMETERS,
    Entry,
    Outcome,
    checked_id,
    parameter,
)


class PlainLink:
    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        # A researcher may post a plain link on any service, which then adds its own parameter.
        for name in ID_PARAMETERS.values():
            if (given := parameter(query, name)) is not None:
                return Entry(checked_id(given))
        return Entry(None)

    def exit(self, study: Study, entry: Entry, outcome: Outcome, code: str | None) -> Exit:
        return Exit(code=code)
