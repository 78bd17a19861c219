"""Whose run it is: what a returning browser must hold to see a run's end, or to delete it.

A link is enough to go on with a run. To withdraw takes the token of the tab that consented, or,
once the run has ended, of the tab that ended it.
"""

import hashlib
from contextlib import suppress

from hunchlab.experiments.languages.lexicon import Phrase
from hunchlab.experiments.services.registry import SERVICES
from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.protocol import Entering
from hunchlab.webapp.signing import Signatures, Token
from hunchlab.webapp.store.participants import Participant
from hunchlab.webapp.store.slots import UNDER_WAY


def returning_token(signatures: Signatures, participant: Participant, body: Entering) -> Token:
    """The rights of a tab that asks for an existing run. Raises a `Refusal` if it has none."""
    held = _held_token(signatures, participant, body)
    is_private = SERVICES[participant.recruiter].has_private_links
    if participant.stage in UNDER_WAY:
        is_consenter = participant.resumes == 0 and body.tab == participant.tab
        is_owner = is_private or is_consenter or (held is not None and not held.is_guest)
        return Token(participant.participant, body.tab, is_guest=not is_owner)
    if is_private or participant.tab in (body.tab, held and held.tab):
        return Token(participant.participant, participant.tab)
    # Without an ID, the ticket itself is a secret.
    if participant.recruiter_id is None or body.receipt_key == _receipt_key(participant):
        return Token(participant.participant, body.tab, is_guest=True)
    raise Refusal("took_part", Phrase("ended_elsewhere"))


def may_withdraw(participant: Participant, token: Token) -> bool:
    if participant.stage in UNDER_WAY:
        return not token.is_guest
    return token.tab == participant.tab


def receipt_key(participant: Participant) -> str | None:
    """What lets a browser see this run's end again, and no more, if the ID can be guessed."""
    if participant.recruiter_id is None or SERVICES[participant.recruiter].has_private_links:
        return None
    return _receipt_key(participant)


def _receipt_key(participant: Participant) -> str:
    # A tab's name is random and known to that tab alone, and the last one stays on the run.
    return hashlib.sha256(f"{participant.participant}/{participant.tab}".encode()).hexdigest()[:32]


def _held_token(signatures: Signatures, participant: Participant, body: Entering) -> Token | None:
    with suppress(Refusal):
        token = signatures.read_token(body.token or "")
        if token.participant == participant.participant:
            return token
    return None
