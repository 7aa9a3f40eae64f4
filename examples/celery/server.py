"""Serves the page, adds jobs, and gives each customer a token for their own."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl, urlsplit

from tasks import export

import trackside

CUSTOMERS = ["acme", "globex"]
ORDERS = {"short": 100, "long": 5000}
PAGE = Template(Path(__file__).with_name("index.html").read_text()).substitute(
    hub_url=json.dumps(os.environ["TRACKSIDE_HUB"]), customers=json.dumps(CUSTOMERS)
)
SCRIPT = Path(os.environ["PAGE_SCRIPT"]).read_text()


def answer(route: str, query: dict[str, str], cookies: str) -> tuple[int, dict[str, str], str]:
    text = {"content-type": "text/plain", "cache-control": "no-store"}
    if route == "GET /":
        return 200, {"content-type": "text/html"}, PAGE
    if route == "GET /page.js":
        return 200, {"content-type": "text/javascript"}, SCRIPT
    if route == "POST /sign-in" and query.get("as") in CUSTOMERS:
        return 303, {"location": "/", "set-cookie": f"customer={query['as']}; SameSite=Strict"}, ""

    # A real application has its own sessions here.
    tenant = next((name for name in CUSTOMERS if f"customer={name}" in cookies.split("; ")), None)
    if not tenant:
        return 401, text, "Sign in first."
    if route == "GET /token":
        scope = ["subscribe", "cancel"]
        return 200, text, trackside.mint_token(scope, subject=tenant, tags={"tenant": tenant})
    if route == "POST /reports" and query.get("size") in ORDERS:
        return 201, text, export.delay(tenant=tenant, orders=ORDERS[query["size"]]).id
    return 404, text, "There is no such page."


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url, cookies = urlsplit(self.path), self.headers.get("cookie", "")
        route = f"{self.command} {url.path}"
        status, headers, body = answer(route, dict(parse_qsl(url.query)), cookies)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_GET


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
print(f"Open http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
