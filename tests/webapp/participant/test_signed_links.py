"""Previews and bots need a signed link, except on the server's own machine."""

import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from harness.participants import open_lab, take_part
from harness.servers import make_workspace, serving
from hunchlab.client import Tab
from hunchlab.webapp.workspace import create_workspace

VISITOR = {"X-Forwarded-For": "203.0.113.9"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONUNBUFFERED", "1")
        with serving(make_workspace(tmp_path_factory.mktemp("served"))) as server:
            yield server


@pytest.fixture(scope="module")
def proxy(server):
    """The address of a proxy on this machine, about which the server has not been told."""

    class Forward(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = upstream.request(self.command, self.path, content=body)
            self.send_response_only(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

        def do_POST(self):
            self.do_GET()

    with (
        httpx.Client(base_url=server.url, headers=VISITOR, trust_env=False) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Forward) as front,
    ):
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{front.server_port}"
        front.shutdown()


def printed_preview(server, study):
    return re.search(rf"preview: {server.url}(/s/{study}\S+)", server.log.read_text())[1]


@pytest.mark.parametrize("kind", ["preview", "bot"])
@pytest.mark.parametrize(
    ("peer", "headers", "trusted", "status"),
    [
        ("127.0.0.1", {}, "", 200),
        ("::1", {"Host": "[::1]:8000"}, "", 200),
        ("::ffff:127.0.0.1", {}, "192.0.2.1", 200),
        ("192.0.2.7", {}, "", 403),
        ("127.0.0.1", {"Host": "lab.example.edu"}, "", 403),
        ("127.0.0.1", {"Host": "[a"}, "", 403),
        ("127.0.0.1", VISITOR, "", 403),
        ("127.0.0.1", VISITOR, "127.0.0.1", 403),
        ("127.0.0.1", {"X-Forwarded-For": "127.0.0.1"}, "127.0.0.0/8", 403),
        ("192.0.2.1", {"X-Forwarded-For": "127.0.0.1"}, "192.0.2.1", 403),
        ("127.0.0.1", {}, "127.0.0.1", 403),
        ("127.0.0.1", {"Forwarded": "for=203.0.113.9"}, "", 403),
        ("127.0.0.1", {"X-Real-IP": "203.0.113.9"}, "", 403),
        ("127.0.0.1", {"Via": "1.1 gateway"}, "", 403),
    ],
)
def test_who_needs_no_signature(tmp_path, monkeypatch, kind, peer, headers, trusted, status):
    monkeypatch.delenv("HUNCHLAB_DATABASE_URL", raising=False)
    monkeypatch.setenv("HUNCHLAB_TRUSTED_PROXIES", trusted)
    with open_lab(create_workspace(tmp_path)) as lab:
        page = lab.app.test_client().get(
            f"/s/exp1?as={kind}", headers=headers, environ_base={"REMOTE_ADDR": peer}
        )
    assert (page.status_code, "need a signed link" in page.text) == (status, status == 403)


def test_a_request_as_an_unconfigured_nginx_sends_it_needs_a_signature(server):
    request = f"GET /s/exp1?as=bot HTTP/1.0\r\nHost: 127.0.0.1:{server.port}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as link, link.makefile("rb") as reply:
        link.sendall(request.encode())
        assert reply.readline().split()[1] == b"403"


def test_the_printed_preview_link_opens_its_own_study_from_anywhere(server, proxy):
    link = printed_preview(server, "exp1")
    with httpx.Client(base_url=proxy, trust_env=False) as http:
        tab = Tab(http, f"{link}&slot=3")
        assert (tab.boot.kind, take_part(tab).stage) == ("preview", "finished")
        for wrong in [link.replace("exp1", "exp2"), link[:-1], f"{link}é", "/s/exp1?as=preview"]:
            assert http.get(wrong).status_code == 403, wrong


def test_bots_go_through_a_proxy_from_the_workspace_or_by_a_signed_link(
    server, proxy, cli, tmp_path, monkeypatch
):
    def bots(path, **options):
        return cli("bots", proxy + path, "--participants", 2, **options).output

    monkeypatch.chdir(tmp_path)
    assert "only by a signed link" in bots("/s/exp2", ok=False)
    make_workspace(tmp_path)
    assert "only by a signed link" in bots("/s/exp2", ok=False)
    assert "2 bots finished" in bots(printed_preview(server, "exp2"))
    monkeypatch.chdir(server.workspace.folder)
    assert "2 bots finished" in bots("/s/exp2")
