"""People using the console: through a real server, or straight at a desk."""

import html
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx

from fraudsieve.console import site
from fraudsieve.console.calls import SESSION
from fraudsieve.console.sessions import form_token
from fraudsieve.console.visits import Visit

PASSWORD = "correct horse battery"


class Visitor:
    """Keeps cookies as a browser does, and sends each form's token unless given another."""

    def __init__(self, desk, address="192.0.2.1"):
        self.desk, self.address, self.cookies = desk, address, {}

    def get(self, address, **query):
        parts = urlsplit(address)
        return self._visit("GET", parts.path, dict(parse_qsl(parts.query)) | query)

    def post(self, path, **form):
        return self._visit("POST", path, {"csrf": form_token(self.cookies.get(SESSION, ""))} | form)

    def log_in(self, name, password=PASSWORD, **form):
        self.get("/login")
        return self.post("/login", name=name, password=password, **form)

    def _visit(self, method, path, fields):
        visit = Visit(method, path, urlencode(fields).encode(), self.cookies, self.address)
        reply = site.answer(self.desk, visit)
        self.cookies = {
            name: value for name, value in (self.cookies | reply.cookies).items() if value
        }
        return httpx.Response(reply.status, headers=reply.headers, content=reply.body)


def words(page):
    """What a person reads on a page."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())


def cases_on(page):
    return [
        dict(parse_qsl(query))["id"] for query in re.findall(r'href="/case\?([^"]+)"', page.text)
    ]


def first_password(output):
    return re.search(r"The password, shown only this once: (\S+)", output)[1]


def log_in_over_http(client, name, password):
    """Returns the token for the forms of the new session."""
    client.get("/login")
    csrf = form_token(client.cookies[SESSION])
    answer = client.post("/login", data={"csrf": csrf, "name": name, "password": password})
    assert answer.status_code == 303, answer.text
    return form_token(client.cookies[SESSION])
