"""Prolific's entry link, the two ways to tell a real one, and the completion codes."""

import logging
import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from hunchlab.experiments.errors import HunchlabError
from hunchlab.experiments.study import Study
from hunchlab.webapp.protocol import Exit
from hunchlab.webapp.recruiters.account import Declined
from hunchlab.webapp.recruiters.interface import (
    Entry,
    Outcome,
    checked_id,
    listing_detail,
    parameter,
)
from hunchlab.webapp.recruiters.prolific_api import TOKEN_VARIABLE, ProlificApi, api_origin
from hunchlab.webapp.refusals import Refusal
from hunchlab.webapp.signing import Signatures

if TYPE_CHECKING:
    from jwt import PyJWKClient

ISSUER = "https://www.prolific.com"
COMPLETION_URL = "https://app.prolific.com/submissions/complete?cc="
PATIENCE_S = 3
# A signed link expires in two minutes, but people reload. An old one opens only its holder's run.
RELOAD_GRACE_S = 24 * 3600

log = logging.getLogger(__name__)


def completion_code(signatures: Signatures, study: str, outcome: Outcome) -> str:
    """It follows from the workspace's secrets, so no file that is shared gives it away."""
    return "C" + signatures.identity("completion code", f"{study}/{outcome}")[:9].upper()


class Prolific:
    def __init__(self, signatures: Signatures) -> None:
        self._signatures = signatures

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        is_signed = study.recruitment.prolific.signed_links
        if is_signed:
            query = self._signed_parameters(study, query.get("prolific_token", ""))
        person = checked_id(parameter(query, "PROLIFIC_PID"))
        submission = checked_id(parameter(query, "SESSION_ID"))
        if not is_signed and self._is_disowned(person, submission):
            log.warning("%s: turned away a link that Prolific does not know.", study.name)
            raise Refusal("unverified")
        return Entry(person, {"submission": submission} | listing_detail(query, "STUDY_ID"))

    def exit(self, study: Study, entry: Entry, outcome: Outcome, code: str | None) -> Exit:
        shared = completion_code(self._signatures, study.name, outcome)
        return Exit(code=shared, url=COMPLETION_URL + shared, recruiter="Prolific")

    def _signed_parameters(self, study: Study, token: str) -> dict[str, str]:
        import jwt

        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token).key,
                algorithms=["RS256"],
                issuer=ISSUER,
                leeway=RELOAD_GRACE_S,
                # The audience holds the link's query too, so it cannot be compared whole.
                options={"verify_aud": False, "require": ["exp", "aud", "sub", "prolific"]},
            )
        except jwt.PyJWKClientConnectionError:
            log.error("Prolific's signing keys cannot be fetched, so nobody can enter.")
            raise Refusal("unavailable", "Please reload this page in a moment.") from None
        except jwt.PyJWTError:
            raise Refusal("unverified") from None
        if not _is_for(study, claims):
            raise Refusal("unverified")
        return {**claims["prolific"], "SESSION_ID": claims["sub"]}

    def _is_disowned(self, person: str, submission: str) -> bool:
        """Whether Prolific says that this is not this person's submission.

        Silence lets them in: `pay` checks again, and an outage must not turn real people away.
        """
        if not os.environ.get(TOKEN_VARIABLE):
            return False
        try:
            found = self._api.get(f"submissions/{quote(submission, safe='')}/")
        except HunchlabError as error:
            if isinstance(error, Declined) and error.status in (400, 404):
                return True
            log.warning("An entry link was let in unchecked: Prolific could not be asked.")
            return False
        return str(found.get("participant", person)).casefold() != person.casefold()

    @cached_property
    def _api(self) -> ProlificApi:
        return ProlificApi(patience_s=PATIENCE_S, tries=1)

    @cached_property
    def _keys(self) -> "PyJWKClient":
        from jwt import PyJWKClient

        url = f"{api_origin()}/.well-known/study/jwks.json"
        return PyJWKClient(url, lifespan=3600, timeout=PATIENCE_S)


def _is_for(study: Study, claims: Mapping[str, Any]) -> bool:
    """Prolific signs links for every researcher, and any of them can name our address."""
    recruitment, audience = study.recruitment, urlsplit(str(claims["aud"]))
    return (
        claims["prolific"].get("workspace_id") == recruitment.prolific.workspace
        and audience.path.rstrip("/") == f"/s/{study.name}"
        and recruitment.public_url in (None, f"{audience.scheme}://{audience.netloc}".lower())
    )
