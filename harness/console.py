"""A researcher at the console, without a browser."""

import html
import re
from unittest import mock

from werkzeug.security import generate_password_hash

from hunchlab.webapp.console import access


class Researcher:
    """Works through an httpx client, which keeps the cookie."""

    def __init__(self, http):
        self.http = http

    def token(self):
        page = self.http.get("/console/studies/exp1", follow_redirects=True)
        return re.search(r'name="csrf" value="(\w+)"', page.text)[1]

    def post(self, path, **form):
        return self.http.post(path, data={"csrf": self.token(), **form})

    def log_in(self, password):
        return self.post("/console/login", password=password)

    def is_logged_in(self):
        return self.http.get("/console").status_code == 200

    def act(self, action, study="exp1", **form):
        return self.post(f"/console/studies/{study}/{action}", **form)

    def page(self, study="exp1", **query):
        response = self.http.get(f"/console/studies/{study}", params=query)
        assert response.status_code == 200, response.text
        return response.text

    def read(self, part, study="exp1", **query):
        """The words in the element of a study's page that has this ID."""
        found = re.search(rf'<(\w+)[^>]* id="{part}".*?</\1>', self.page(study, **query), re.DOTALL)
        return words(found[0])


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def form_of(page, action):
    """The fields that a browser would send from the form whose address ends in `action`."""
    form = re.search(rf'<form[^>]* action="[^"]*/{action}".*?</form>', page, re.DOTALL)[0]
    return dict(re.findall(r'<input[^>]* name="(\w+)"[^>]* value="([^"]*)"', form))


def logged_in(http, store):
    researcher = Researcher(http)
    assert researcher.log_in(quick_password(store)).status_code == 303
    return researcher


def quick_password(store):
    """A new password whose hash takes no time, for tests that are not about logging in."""

    def quick_hash(password, method):
        return generate_password_hash(password, f"{method}:128:8:1")

    with mock.patch.object(access, "generate_password_hash", quick_hash):
        return access.reset_password(store)
