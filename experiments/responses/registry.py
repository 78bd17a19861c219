"""The response types that a study file can name."""

from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.section import Problem, suggest

RESPONSE_TYPES = {
    "allocate": "hunchlab.experiments.responses.allocate:Allocate",
    "choice": "hunchlab.experiments.responses.choice:Choice",
    "digits": "hunchlab.experiments.responses.digits:Digits",
    "message": "hunchlab.experiments.responses.message:Message",
    "number": "hunchlab.experiments.responses.number:Number",
    "probe": "hunchlab.experiments.responses.probe:Probe",
    "rank": "hunchlab.experiments.responses.rank:Rank",
    "slider": "hunchlab.experiments.responses.slider:Slider",
    "text": "hunchlab.experiments.responses.text:FreeText",
}


def _of_its_type(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    name = str(settings.get("type", ""))
    if name not in RESPONSE_TYPES:
        found = f"is {name!r}, which is not a type" if name else "is missing"
        raise Problem("type", f"{found}. {suggest(name, RESPONSE_TYPES)}")
    return resolve_name(RESPONSE_TYPES[name]).model_validate(settings)


AnyQuestion = Annotated[SerializeAsAny[Question], BeforeValidator(_of_its_type)]
