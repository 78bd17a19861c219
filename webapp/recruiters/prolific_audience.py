"""Who is offered a Prolific study: its filters or its filter set, and the blocked studies."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from hunchlab.webapp.recruiters.prolific_api import ProlificApi

BLOCKLIST = "previous_studies_blocklist"

Filters = list[dict[str, Any]]

log = logging.getLogger(__name__)


def read_filters(api: ProlificApi, study: dict[str, Any]) -> Filters:
    """A study's filters, which are those of its filter set if it has one."""
    if filter_set := study.get("filter_set_id"):
        version = study.get("filter_set_version")
        query = {} if version is None else {"version_number": version}
        return list(api.get(f"filter-sets/{filter_set}/", **query)["filters"])
    return study.get("filters") or []


def filter_ids(filters: Filters) -> Iterator[str]:
    """The ID of each filter, including those inside `and` and `or` groups."""
    for chosen in filters:
        if "selected_filters" in chosen:
            yield from filter_ids(chosen["selected_filters"])
        else:
            yield chosen["filter_id"]


def describe_audience(
    api: ProlificApi, draft: dict[str, Any], own: Filters, excluded: Sequence[str]
) -> dict[str, Any]:
    """The fields that give `draft` the study file's `own` filters, or else keep its audience."""
    filters = own or read_filters(api, draft)
    wanted = _excluding(excluded, filters)
    if not draft.get("filter_set_id"):
        return {"filters": wanted}
    if not own:
        if set(excluded) <= set(_blocked(filters)):
            return {}
        log.warning(
            "Prolific allows no blocklist beside a filter set, so the draft now has a copy of the "
            "set's filters in its place."
        )
    return {"filters": wanted, "filter_set_id": None, "filter_set_version": None}


def _blocked(filters: Filters) -> list[str]:
    return [i for f in filters if f.get("filter_id") == BLOCKLIST for i in f["selected_values"]]


def _excluding(listings: Sequence[str], filters: Filters) -> Filters:
    """`filters`, with `listings` added to their list of blocked studies."""
    blocked = list(dict.fromkeys([*_blocked(filters), *listings]))
    others = [chosen for chosen in filters if chosen.get("filter_id") != BLOCKLIST]
    return [*others, {"filter_id": BLOCKLIST, "selected_values": blocked}] if blocked else others
