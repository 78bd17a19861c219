"""The file of a frozen plan: a study's design, tests and predictions under one hash."""

import hashlib
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import tomli_w
from pydantic import AwareDatetime, ValidationError

from hunchlab.errors import StudyError
from hunchlab.experiments.schema.simulation import model_files
from hunchlab.experiments.section import Section
from hunchlab.experiments.study import Study

PLANS_FOLDER = "plans"
PLAN_FILES = f"plan-{'[0-9a-f]' * 12}.toml"
MAX_FILE_BYTES = 50_000_000
_SEAL = "# SHA-256 of all the lines below: "
_HASH = "_sha256"
_PREAMBLE = """\
# A plan frozen by `hunchlab freeze`. Do not edit it: an altered file is refused.
# Predictions are expected answers, on the outcome's scale, by item and condition.

"""


class Contents(Section):
    """What a frozen plan says. `hashes` identify the data behind `predictions`, by model setting.

    `default_formula` is the default mixed model of the planned design. Plans of the first format
    lack it. In the file, each hash is a key of its own: `SETTING_sha256`.
    """

    frozen_at: AwareDatetime
    hunchlab: str
    hashes: dict[str, str] = {}
    default_formula: str | None = None
    study: Study
    predictions: dict[str, dict[str, float]] = {}

    def says_the_same_as(self, other: "Contents") -> bool:
        ours, theirs = (c.model_dump(exclude={"frozen_at", "hunchlab"}) for c in (self, other))
        return ours == theirs and self.study.version == other.study.version


@dataclass(frozen=True)
class FrozenPlan:
    """A plan whose `text` is known to match its `hash`."""

    hash: str
    text: str
    contents: Contents


def public_part(study: Study) -> Study:
    """The study as a preregistration may show it: no completion codes, and no folder's name."""
    names = {key: Path(path).name for key, path in model_files(study.model).items()}
    model = study.model and study.model | names
    recruitment = {"participants": study.recruitment.participants}
    return study.revised(model=model, recruitment=recruitment, simulation={})


def seal(contents: Contents) -> FrozenPlan:
    settings = contents.model_dump(exclude_none=True)
    settings["study"]["recruitment"] = {"participants": contents.study.recruitment.participants}
    del settings["study"]["simulation"]
    settings |= {name + _HASH: digest for name, digest in settings.pop("hashes").items()}
    # Without multi-line strings, a carriage return in a text is escaped and so survives.
    body = _PREAMBLE + tomli_w.dumps(settings)
    return FrozenPlan(_digest(body), f"{_SEAL}{_digest(body)}\n{body}", contents)


def parse_plan(text: str, source: str) -> FrozenPlan:
    """The plan in `text`, unless it has been altered."""
    first, _, body = text.partition("\n")
    if not re.fullmatch(re.escape(_SEAL) + "[0-9a-f]{64}", first):
        raise StudyError(
            f"{source} does not begin with the hash of a frozen plan. "
            "Give the file as `hunchlab freeze` wrote it."
        )
    if first != _SEAL + _digest(body):
        raise altered(source)
    try:
        settings = tomllib.loads(body)
        hashes = {k.removesuffix(_HASH): settings.pop(k) for k in [*settings] if k.endswith(_HASH)}
        return FrozenPlan(
            _digest(body), text, Contents.model_validate(settings | {"hashes": hashes})
        )
    except (tomllib.TOMLDecodeError, RecursionError, ValidationError) as error:
        raise StudyError(
            f"{source} is not a plan that this version of Hunchlab can read. "
            "Use the version that the file names."
        ) from error


def read_plan(path: Path) -> FrozenPlan:
    """The plan in a file. Windows line ends and a byte-order mark do not count as alterations."""
    if not path.is_file():
        raise StudyError(f"{path} does not exist. Give a file that `hunchlab freeze` wrote.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise StudyError(f"{path} is over {MAX_FILE_BYTES:,} bytes, the most for a frozen plan.")
    return parse_plan(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))


def write_plan(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def plan_file_name(plan_hash: str) -> str:
    return f"plan-{plan_hash[:12]}.toml"


def plans_folder(workspace: Path, study: str) -> Path:
    """Where a workspace keeps copies of one study's plans."""
    return workspace / PLANS_FOLDER / study


def altered(source: str) -> StudyError:
    return StudyError(
        f"{source} was altered after it was frozen: it no longer matches its hash. Restore it from "
        "the preregistration, or export again. To change the analysis, edit the study file."
    )


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()
