"""Who may use the server, and how much."""

import hmac
import ipaddress
import time

from aiohttp import web
from pydantic import PositiveFloat, PositiveInt

from floorcast.errors import FloorcastError
from floorcast.settings import Settings

SHORTEST_TOKEN = 16


class Limits(Settings):
    max_calls: PositiveInt = 200
    max_message_bytes: PositiveInt = 4 << 20
    max_speed: PositiveFloat = 20  # seconds of sound that one call may send in a second
    idle_s: PositiveFloat = 60  # a call that neither sends nor reads for so long is closed


class Bucket:
    """A leaky bucket of seconds of sound."""

    def __init__(self, speed: float, burst_s: float) -> None:
        self._speed, self._burst_s, self._empty_s = speed, burst_s / speed, 0.0

    def add(self, sound_s: float) -> float:
        """How long it takes until there is room for this sound."""
        now_s = time.monotonic()
        empty_s = max(self._empty_s, now_s) + sound_s / self._speed
        self._empty_s = min(empty_s, now_s + 2 * self._burst_s + sound_s / self._speed)
        return max(0, empty_s - now_s - self._burst_s)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Access:
    """With no token, only this machine's programs and the server's own page get in."""

    def __init__(self, host: str, token: str | None, origins: tuple[str, ...]) -> None:
        if token is None and not is_loopback(host):
            raise FloorcastError(
                f"other machines can reach {host or 'every address'}, so it needs a token: "
                "set FLOORCAST_TOKEN, or give --token"
            )
        if token is not None and len(token) < SHORTEST_TOKEN:
            raise FloorcastError(f"a token needs at least {SHORTEST_TOKEN} characters")
        for origin in origins:
            if "://" not in origin or "/" in origin.rstrip("/").partition("://")[2]:
                raise FloorcastError(f"an origin is like https://example.com, not {origin}")
        self._token = token
        self._origins = {origin.lower().rstrip("/") for origin in origins}

    def check(self, request: web.Request) -> None:
        origin = request.headers.get("Origin", "").lower()
        own = origin.partition("://")[2] == request.host.lower()
        if origin and not own and origin not in self._origins:
            raise web.HTTPForbidden(text="this page's origin is not allowed; see --allow-origin\n")
        if self._token is None:
            # Any site can point its own name at this machine, and would then be its own origin.
            if not is_loopback(request.url.host or ""):
                raise web.HTTPForbidden(text="under any name but localhost, set a token\n")
            return
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        given = given if scheme.lower() == "bearer" else request.query.get("token", "")
        if not hmac.compare_digest(*(t.encode(errors="replace") for t in (given, self._token))):
            headers = {"WWW-Authenticate": "Bearer"}
            raise web.HTTPUnauthorized(text="the token is missing or wrong\n", headers=headers)
