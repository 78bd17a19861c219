"""Signed links, tickets and tokens, and the keyed hash that stands for a participant's ID."""

import hashlib
import hmac
from dataclasses import dataclass, field

from itsdangerous import BadData, Signer, URLSafeSerializer, base64_decode

from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.protocol import Kind
from hunchlab.webapp.workspace import Secrets


@dataclass(frozen=True)
class Ticket:
    """Who opened which version of a study. The page carries it, so nothing need be stored."""

    study: str
    version: str
    kind: Kind
    identity: str
    recruiter: str
    recruiter_id: str | None = None
    recruiter_details: dict[str, str] = field(default_factory=dict)
    slot: int | None = None  # The slot that a preview asked for.
    condition: str | None = None  # The condition in which a preview asked to see every item.


@dataclass(frozen=True)
class Token:
    """One participant's run, as opened in one tab."""

    participant: str
    tab: str
    is_guest: bool = False  # It came by the link alone: it may go on, but not delete the run.


class Signatures:
    def __init__(self, secrets: Secrets) -> None:
        self._identity_key = secrets.identity_key.encode()
        self._tokens = Signer(secrets.signing_key, salt="token", digest_method=hashlib.sha256)
        self._links = Signer(secrets.signing_key, salt="link", digest_method=hashlib.sha256)
        self._tickets = URLSafeSerializer(
            secrets.signing_key, salt="ticket", signer_kwargs={"digest_method": hashlib.sha256}
        )

    def identity(self, recruiter: str, recruiter_id: str) -> str:
        """The same for one person in every study, whatever the letter case of their ID."""
        name = f"{recruiter}\n{recruiter_id.casefold()}"
        return hmac.digest(self._identity_key, name.encode(), "sha256")[:16].hex()

    def link_signature(self, study: str) -> str:
        """What a link needs to enter `study` as a preview or a bot, from any machine."""
        return base64_decode(self._links.get_signature(study))[:16].hex()

    def is_link_signature(self, study: str, text: str) -> bool:
        return hmac.compare_digest(text.encode(), self.link_signature(study).encode())

    def preview_query(self, study: str) -> str:
        """The part of a signed preview link that follows its `?`."""
        return f"as=preview&signature={self.link_signature(study)}"

    def sign_ticket(self, ticket: Ticket) -> str:
        return self._tickets.dumps(list(vars(ticket).values()))

    def read_ticket(self, text: str) -> Ticket:
        try:
            return Ticket(*self._tickets.loads(text))
        except BadData:
            raise Refusal("bad_token") from None

    def sign_token(self, token: Token) -> str:
        mark = ".guest" if token.is_guest else ""
        return self._tokens.sign(f"{token.participant}.{token.tab}{mark}").decode()

    def read_token(self, text: str) -> Token:
        try:
            participant, tab, *marks = self._tokens.unsign(text).decode().split(".")
        except BadData:
            raise Refusal("bad_token") from None
        return Token(participant, tab, is_guest=bool(marks))
