"""The console's password, its logins and the limit on guesses.

All three live in the database, so they hold across server processes and restarts.
"""

import hashlib
import secrets

from sqlalchemy import Connection, bindparam, delete, insert, select
from werkzeug.security import check_password_hash, generate_password_hash

from hunchlab.webapp.store.database import Store, hold_lock
from hunchlab.webapp.store.schema import console_attempts, console_logins, console_password

LOGIN_MS = 12 * 3_600_000
ATTEMPT_WINDOW_MS = 5 * 60_000
ATTEMPTS_PER_SOURCE = 5
# Each guess costs the server a slow hash, so many addresses together are limited too.
ATTEMPTS_IN_ALL = 100

# No two of these look alike, and none needs a phone's shift key.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
_TURN = "console access"
_HASH = select(console_password.c.password_hash)
_EXPIRY = select(console_logins.c.expires_at).where(console_logins.c.key_hash == bindparam("hash"))


class Denied(Exception):
    """A login that failed. `wait_ms` is set if the password was not even tried."""

    def __init__(self, message: str, *, wait_ms: int | None = None) -> None:
        super().__init__(message)
        self.wait_ms = wait_ms


def first_password(store: Store) -> str | None:
    """A new password if the database has none yet. Of servers starting together, one gets it."""
    with store.writing() as db:
        hold_lock(db, _TURN)
        return None if db.scalar(_HASH) else _replace_password(db, *_draw_password())


def reset_password(store: Store) -> str:
    """A new password. Everyone is logged out, and any wait after wrong guesses ends."""
    drawn = _draw_password()
    with store.writing() as db:
        hold_lock(db, _TURN)
        return _replace_password(db, *drawn)


def forget_password(store: Store) -> None:
    """Leave the database without a password, so that the next server to start prints one."""
    with store.writing() as db:
        db.execute(delete(console_password))


def password_line(password: str | None) -> str:
    """What a command prints. A password is shown as it is made, and never again."""
    if password is None:
        return "Console password: as before. If it is lost, `hunchlab password` makes a new one."
    return f"Console password: {password}   (keep it: it is shown only this once)"


def new_key() -> str:
    """A value for a browser's cookie. It opens nothing until `log_in` has returned it."""
    return secrets.token_urlsafe(32)


def log_in(store: Store, password: str, *, source: str, now: int) -> str:
    """The key of a new login, or `Denied`. `source` stands for the address of the guess."""
    password_hash = _spend_attempt(store, source, now)
    if not check_password_hash(password_hash, password.strip()):
        raise Denied("That is not the password.")
    key = new_key()
    with store.writing() as db:
        hold_lock(db, _TURN)
        if db.scalar(_HASH) != password_hash:
            raise Denied("The password has just been changed.")
        db.execute(delete(console_attempts).where(console_attempts.c.source == source))
        db.execute(delete(console_logins).where(console_logins.c.expires_at <= now))
        db.execute(insert(console_logins).values(key_hash=_hashed(key), expires_at=now + LOGIN_MS))
    return key


def is_logged_in(store: Store, key: str, *, now: int) -> bool:
    with store.reading() as db:
        return bool((db.scalar(_EXPIRY, {"hash": _hashed(key)}) or 0) > now)


def log_out(store: Store, key: str) -> None:
    with store.writing() as db:
        db.execute(delete(console_logins).where(console_logins.c.key_hash == _hashed(key)))


def _draw_password() -> tuple[str, str]:
    password = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(5)) for _ in range(4))
    return password, generate_password_hash(password, method="scrypt")


def _replace_password(db: Connection, password: str, password_hash: str) -> str:
    for table in (console_password, console_logins, console_attempts):
        db.execute(delete(table))
    db.execute(insert(console_password).values(password_hash=password_hash))
    return password


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _spend_attempt(store: Store, source: str, now: int) -> str:
    """The password's hash. The attempt is counted first, so guesses made together all count."""
    # A flood is turned away here, without the lock that participants' answers need.
    with store.reading() as db:
        _require_attempt_left(db, source, now)
        password_hash: str | None = db.scalar(_HASH)
    if password_hash is None:
        raise Denied("No password is set yet. Make one with the command below.")
    attempt = console_attempts.c
    with store.writing() as db:
        hold_lock(db, _TURN)
        _require_attempt_left(db, source, now)
        db.execute(delete(console_attempts).where(attempt.tried_at <= now - ATTEMPT_WINDOW_MS))
        db.execute(insert(console_attempts).values(source=source, tried_at=now))
    return password_hash


def _require_attempt_left(db: Connection, source: str, now: int) -> None:
    attempt = console_attempts.c
    query = select(attempt.source, attempt.tried_at).order_by(attempt.tried_at)
    recent = db.execute(query.where(attempt.tried_at > now - ATTEMPT_WINDOW_MS)).all()
    own = [row for row in recent if row.source == source]
    for rows, limit in ((own, ATTEMPTS_PER_SOURCE), (recent, ATTEMPTS_IN_ALL)):
        if len(rows) >= limit:
            wait_ms = rows[-limit].tried_at + ATTEMPT_WINDOW_MS - now
            raise Denied("Too many wrong passwords.", wait_ms=wait_ms)
