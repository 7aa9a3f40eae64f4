"""A hub's address, and requests to it."""

import contextlib
import functools
import http.client
import json
import os
import random
import socket
import ssl
from collections.abc import Callable, Iterator
from typing import IO, Any
from urllib.parse import quote, urlsplit

from ._errors import HubRefused, HubUnreachable

Token = str | Callable[[], str]

DEFAULT_HUB = "http://127.0.0.1:7400"


class Hub:
    """Where a hub is, and the token for it. Arguments come before the environment."""

    def __init__(self, url: str | None, token: Token | None) -> None:
        self.url = (url or os.environ.get("TRACKSIDE_HUB") or DEFAULT_HUB).rstrip("/")
        self._token = os.environ.get("TRACKSIDE_TOKEN", "") if token is None else token
        parts = urlsplit(self.url)
        # The address is not quoted, since it may hold a password.
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"the hub's address must be a URL like {DEFAULT_HUB}")
        if parts.username is not None or parts.query:
            raise ValueError("the hub's address takes no credentials or query; give a token")
        self.is_secure = parts.scheme == "https"
        self.host = parts.hostname
        self.port = parts.port or (443 if self.is_secure else 80)
        self.prefix = parts.path
        self.latest_token = self._token.strip() if isinstance(self._token, str) else ""

    def token(self) -> str:
        if callable(self._token):
            try:
                self.latest_token = self._token().strip()
            except Exception as error:
                raise HubUnreachable(f"the token's function raised {error!r}") from error
        if not (self.latest_token.isascii() and self.latest_token.isprintable()):
            raise HubUnreachable("the token holds characters that a header cannot")
        return self.latest_token


class Connection:
    """One kept-alive connection, for one thread at a time."""

    def __init__(self, hub: Hub, timeout: float) -> None:
        self._hub = hub
        self._timeout = timeout
        self._http: http.client.HTTPConnection | None = None
        self._socket: socket.socket | None = None

    def open(
        self, method: str, path: str, body: bytes | IO[bytes] | None = None, **headers: str
    ) -> http.client.HTTPResponse:
        """Gives a successful answer, whose body is still to be read."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token := self._hub.token():
            headers["authorization"] = f"Bearer {token}"
        with self.failing_as_unreachable():
            was_open = self._http is not None
            try:
                response = self._send(method, path, body, headers)
            except (ConnectionError, ssl.SSLEOFError):
                if not was_open:
                    raise
                # The hub has closed a connection that lay idle.
                self.close()
                response = self._send(method, path, body, headers)
            if response.status >= 300:
                refusal = _refusal(response)
                if not response.isclosed():
                    self.close()
                raise refusal
            return response

    def json(
        self, method: str, path: str, body: bytes | IO[bytes] | None = None, **headers: str
    ) -> Any:
        response = self.open(method, path, body, **headers)
        with self.failing_as_unreachable():
            return json.loads(response.read() or b"null")

    def publish(self, lines: list[bytes]) -> list[str]:
        """Posts events, and returns those of their runs that are asked to stop."""
        body = b"\n".join(lines)
        receipt = self.json("POST", "/v1/events", body, content_type="application/x-ndjson")
        if not isinstance(receipt, dict) or "accepted" not in receipt:
            raise HubUnreachable(f"{self._hub.url} answers, but not as a Trackside hub does")
        return list(receipt.get("cancel", ()))

    @contextlib.contextmanager
    def failing_as_unreachable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, http.client.HTTPException) as error:
            self.close()
            raise HubUnreachable(f"no answer from the hub at {self._hub.url}: {error}") from error

    def interrupt(self) -> None:
        """Ends a read that another thread is waiting in."""
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self._http:
            self._http.close()
        self._http = self._socket = None

    def _send(
        self, method: str, path: str, body: bytes | IO[bytes] | None, headers: dict[str, str]
    ) -> http.client.HTTPResponse:
        hub = self._hub
        if self._http is None:
            kind: Callable[..., http.client.HTTPConnection] = http.client.HTTPConnection
            if hub.is_secure:
                kind = functools.partial(http.client.HTTPSConnection, context=_tls())
            self._http = kind(hub.host, hub.port, timeout=self._timeout, blocksize=1 << 18)
        self._http.request(method, hub.prefix + path, body, headers)
        self._socket = self._http.sock
        return self._http.getresponse()


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _refusal(response: http.client.HTTPResponse) -> HubRefused:
    body = response.read(1 << 16)
    try:
        problem = json.loads(body)
        detail = problem.get("detail") or problem["errors"][0]["message"]
    except (ValueError, LookupError, AttributeError, TypeError):
        detail = response.reason
    pause = response.getheader("retry-after", "")
    refusal = HubRefused(response.status, detail, float(pause) if pause.isdecimal() else None)
    refusal._is_closed_stream = response.getheader("stream-closed") == "true"
    return refusal


def will_pass(error: Exception) -> bool:
    """Whether the same request may succeed later."""
    if isinstance(error, HubRefused):
        return error.status in (408, 429) or (error.status >= 500 and error.status != 501)
    return isinstance(error, HubUnreachable)


def is_json(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower() == "application/json"


def segment(text: str) -> str:
    return quote(text, safe="")


def run_path(id: str, rest: str = "", query: str = "") -> str:
    """Proxies rewrite slashes and dots in a path, so an id that has them goes in the query."""
    if "/" in id or "\\" in id or not id.strip("."):
        return f"/v1/runs/-{rest}?id={segment(id)}&{query}".rstrip("&")
    return f"/v1/runs/{segment(id)}{rest}?{query}".rstrip("?")


def stream_path(id: str, name: str) -> str:
    return run_path(id, f"/streams/{file_path(name, 'the name of a stream')}")


def file_path(path: str, what: str = "a file's path in a repository") -> str:
    parts = path.split("/")
    if any(part in ("", ".", "..") for part in parts):
        raise ValueError(f"{path!r} is not {what}")
    return "/".join(map(segment, parts))


# Its own generator, so that a job's `random.seed` is neither obeyed nor disturbed.
_jitter = random.SystemRandom()


def pause_after(failures: int, error: Exception | None = None) -> float:
    """How long to wait before the next try, spread so that workers do not return together."""
    if isinstance(error, HubRefused) and error.retry_after:
        return min(error.retry_after, 5.0) * _jitter.uniform(1, 1.25)
    return min(0.05 * 2.0 ** min(failures, 10), 1.0) * _jitter.uniform(0.5, 1)
