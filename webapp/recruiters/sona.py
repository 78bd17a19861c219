"""Sona: who has arrived, and granting their credit.

The server grants it, because the redirect that Sona also offers would show participants a token
with which they could credit anyone.
"""

import logging
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.client import HTTPException
from urllib.parse import urlencode
from urllib.request import urlopen
from xml.etree import ElementTree

from hunchlab.experiments.schema.recruitment import SonaSettings
from hunchlab.experiments.study import Study
from hunchlab.webapp.errors import faulty_link
from hunchlab.webapp.payments import ledger
from hunchlab.webapp.protocol import Exit
from hunchlab.webapp.recruiters.interface import Entry, Outcome, checked_id, parameter
from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.database import Store

PATIENCE_S = 5

log = logging.getLogger(__name__)


class Sona:
    def __init__(self, signatures: Signatures, store: Store, now: Callable[[], int]) -> None:
        self._signatures = signatures
        self._store = store
        self._now = now

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        settings, code = study.recruitment.sona, checked_id(parameter(query, "survey_code"))
        if settings is None or not re.fullmatch("[1-9][0-9]{1,8}", code):
            raise faulty_link("The survey code in the link is not one that Sona gives.")
        # A code names one sign-up for one study, and may be someone else's in another.
        return Entry(f"{settings.experiment_id}-{code}", {"survey_code": code})

    def exit(self, study: Study, entry: Entry, outcome: Outcome, code: str | None) -> Exit:
        settings = study.recruitment.sona
        if settings is None:
            return Exit(code=code)
        if outcome == "finished" and self._credit(study, settings, entry):
            code = None  # Otherwise it is their proof, for the researcher to grant it by hand.
        return Exit(code=code, url=settings.site, recruiter="Sona")

    def _credit(self, study: Study, settings: SonaSettings, entry: Entry) -> bool:
        """Whether the credit is settled. Sona credits a sign-up once, so asking again is safe."""
        identity = self._signatures.identity("sona", entry.recruiter_id or "")
        with self._store.reading() as db:
            [debt] = ledger.read_debts(db, study.name, identity)
        if debt.live("credit"):
            return True
        if not _grant(settings, entry.details["survey_code"]):
            return False
        with suppress(ledger.LedgerChanged), self._store.writing() as db:
            ledger.add(db, [debt.attempt("credit", 0, "approval", "paid")], now=self._now())
        return True


def token_variable(settings: SonaSettings) -> str:
    """Sona gives each study its own token."""
    return f"SONA_TOKEN_{settings.experiment_id}"


def _grant(settings: SonaSettings, survey_code: str) -> bool:
    token = os.environ.get(token_variable(settings), "").strip()
    if not token:
        log.error("A Sona credit was not granted: %s is not set.", token_variable(settings))
        return False
    query = {
        "experiment_id": settings.experiment_id,
        "credit_token": token,
        "survey_code": survey_code,
    }
    url = f"{settings.site}/services/SonaAPI.svc/WebstudyCredit?{urlencode(query)}"
    try:
        # Not httpx, which logs every address that it requests.
        with urlopen(url, timeout=PATIENCE_S) as reply:
            if ElementTree.parse(reply).findtext(".//{*}credit_status") == "G":
                return True
        why = "Sona refused"
    except (OSError, HTTPException, ElementTree.ParseError) as error:
        why = type(error).__name__  # Its text may quote the address, and so the token.
    log.error("A Sona credit was not granted (%s). `hunchlab pay` lists whose.", why)
    return False
