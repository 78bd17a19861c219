"""Forwarded headers count only when they come from a proxy that the researcher named."""

import pytest
from flask import request

from harness.participants import open_lab
from hunchlab.errors import HunchlabError
from hunchlab.webapp.workspace import create_workspace

FORWARDED = {
    "X-Forwarded-For": "198.51.100.1, 203.0.113.9",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "elsewhere.example",
}


@pytest.mark.parametrize(
    ("trusted", "peer", "seen"),
    [
        ("", "127.0.0.1", "127.0.0.1 http://localhost/"),
        ("127.0.0.1", "127.0.0.1", "203.0.113.9 https://localhost/"),
        ("127.0.0.1", "192.0.2.7", "192.0.2.7 http://localhost/"),
        ("::1, 192.0.2.0/24", "192.0.2.7", "203.0.113.9 https://localhost/"),
        ("192.0.2.0/24", "::ffff:192.0.2.7", "203.0.113.9 https://localhost/"),
    ],
)
def test_who_the_app_takes_the_visitor_for(tmp_path, monkeypatch, trusted, peer, seen):
    monkeypatch.delenv("HUNCHLAB_DATABASE_URL", raising=False)
    monkeypatch.setenv("HUNCHLAB_TRUSTED_PROXIES", trusted)
    with open_lab(create_workspace(tmp_path)) as lab:
        lab.app.get("/who")(lambda: f"{request.remote_addr} {request.host_url}")
        reply = lab.app.test_client().get(
            "/who", headers=FORWARDED, environ_base={"REMOTE_ADDR": peer}
        )
    assert reply.text == seen


@pytest.mark.parametrize("trusted", ["*", "caddy", "10.0.0.1/8"])
def test_a_proxy_must_be_named_by_its_address(tmp_path, monkeypatch, trusted):
    monkeypatch.setenv("HUNCHLAB_TRUSTED_PROXIES", trusted)
    with pytest.raises(HunchlabError, match="HUNCHLAB_TRUSTED_PROXIES"):
        create_workspace(tmp_path)
