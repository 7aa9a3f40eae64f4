"""Signing a customer's token."""

import base64
import hmac
import math
import os
import time
from collections.abc import Iterable, Mapping

from ._reporter import new_id
from ._values import to_json

_SCOPES = ("subscribe", "cancel", "publish", "operate", "admin")
_LEAST_SECRET_BYTES = 32


def mint_token(
    scope: str | Iterable[str] = "subscribe",
    *,
    tags: Mapping[str, object] | None = None,
    runs: Iterable[str] | None = None,
    trains: Iterable[str] | None = None,
    repos: Iterable[str] | None = None,
    subject: str | None = None,
    ttl: float = 900,
    secret: str | None = None,
    issuer: str | None = None,
    audience: str | None = None,
) -> str:
    """A token that lasts `ttl` seconds. With nothing to narrow it, it covers every tenant.

    `secret`, `issuer` and `audience` default to a hub's variables: `TRACKSIDE_AUTH__SECRET` etc.
    """
    key = (secret or os.environ.get("TRACKSIDE_AUTH__SECRET", "")).encode()
    if len(key) < _LEAST_SECRET_BYTES:
        raise ValueError(
            f"give the hub's auth.secret, of {_LEAST_SECRET_BYTES} bytes or more,"
            " as `secret` or TRACKSIDE_AUTH__SECRET"
        )
    scopes = scope.split() if isinstance(scope, str) else list(scope)
    if not scopes or not set(scopes) <= set(_SCOPES):
        raise ValueError(f"the scopes are {', '.join(_SCOPES)}; not {scope!r}")
    # A tenant that was not found must not turn into a token for all of them.
    if tags is not None and (not tags or None in tags.values()):
        raise ValueError("`tags` is empty or has a value of None, and would not narrow the token")
    if not ttl > 0:
        raise ValueError("`ttl` must be above 0 seconds")
    now = time.time()
    claims = {
        "scope": " ".join(scopes),
        "sub": None if subject is None else str(subject),
        "iat": int(now),
        "exp": math.ceil(now + ttl),
        "jti": new_id(),
        "iss": issuer or os.environ.get("TRACKSIDE_AUTH__ISSUER"),
        "aud": audience or os.environ.get("TRACKSIDE_AUTH__AUDIENCE"),
        "tags": tags and {key: str(value) for key, value in tags.items()},
        "runs": _listed(runs),
        "trains": _listed(trains),
        "repos": _listed(repos),
    }
    given = {name: value for name, value in claims.items() if value is not None}
    signed = _base64(to_json({"alg": "HS256", "typ": "JWT"})) + b"." + _base64(to_json(given))
    return (signed + b"." + _base64(hmac.digest(key, signed, "sha256"))).decode()


def _listed(names: Iterable[str] | None) -> list[str] | None:
    if names is None:
        return None
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _base64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
