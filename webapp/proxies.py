"""Believe the forwarded address and scheme only when a trusted proxy sent the request."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.middleware.proxy_fix import ProxyFix

from hunchlab.webapp.workspace import Network


def behind_proxies(app: WSGIApplication, trusted: tuple[Network, ...]) -> WSGIApplication:
    """The app, seeing the visitor that a trusted proxy reports in place of that proxy."""
    if not trusted:
        return app
    # Only the last value of each header counts: any before it came from the visitor.
    forwarded = ProxyFix(app, x_for=1, x_proto=1)

    @lru_cache(maxsize=256)
    def is_trusted(peer: str) -> bool:
        address = ip_address(peer)
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in trusted)

    def choose(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return (forwarded if is_trusted(environ["REMOTE_ADDR"]) else app)(environ, start_response)

    return choose
