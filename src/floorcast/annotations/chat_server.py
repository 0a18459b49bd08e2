"""Ask a model at an OpenAI-compatible address."""

import ipaddress
import json
import os
import re
import socket
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, LocationParseError
from urllib3.util import Url, parse_url

from floorcast.annotations.answers import Answer, printable
from floorcast.errors import FloorcastError

KEY_VARIABLE = "FLOORCAST_API_KEY"
ENDPOINT = "/chat/completions"
TIMEOUT = urllib3.Timeout(connect=20, read=600)
LONGEST_WAIT_S = 300
MAX_BYTES = 1 << 20
REFUSED_LIMIT = re.compile(r"max_completion_tokens|support.*max_tokens|max_tokens.*support")


class _Retry(urllib3.Retry):
    def get_retry_after(self, response: urllib3.BaseHTTPResponse) -> float | None:
        try:
            wait_s = super().get_retry_after(response)
        except InvalidHeader:
            return None
        if wait_s and wait_s > LONGEST_WAIT_S:
            raise FloorcastError(
                f"the server asks for a wait of {wait_s / 60:.0f} minutes or more. "
                "The same command resumes"
            )
        return wait_s


RETRY = _Retry(
    total=5,
    connect=1,
    read=1,
    other=0,
    allowed_methods={"POST"},
    status_forcelist={408, 429, 500, 502, 503, 504, 529},
    backoff_factor=1,
    raise_on_status=False,
)


class ChatServer:
    def __init__(self, address: str, model: str) -> None:
        self.url = _endpoint(address)
        self.name = self.url._replace(query=None).url  # a query may hold a key
        self.key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise FloorcastError(f"{KEY_VARIABLE} holds a character that no key has")
        self.settings: dict[str, object] = {"model": model, "temperature": 0}
        self.limit_name = "max_tokens"
        self.pool = _pool(self.url)

    def __call__(self, prompt: str, max_tokens: int) -> Answer:
        while True:
            asked = {"messages": [{"role": "user", "content": prompt}], self.limit_name: max_tokens}
            status, body = self._post(self.settings | asked)
            if status == 200:
                return self._answer(body)
            if status == 400 and "output limit was reached" in body:  # OpenAI's other way to say so
                return Answer("", cut_off=True)
            if not (status in (400, 422) and self._adapt(body)):
                hint = f"; set {KEY_VARIABLE}" if status in (401, 403) else ""
                raise self._error(f"{status}{hint}", body)

    def _post(self, request: dict[str, object]) -> tuple[int, str]:
        try:
            with self.pool.request(
                "POST",
                self.url.url,
                json=request,
                headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
                redirect=False,  # transcripts and the key go to the given address only
                retries=RETRY,
                timeout=TIMEOUT,
                preload_content=False,
            ) as response:
                return response.status, response.read(MAX_BYTES).decode(errors="replace")
        except HTTPError as error:
            cause = getattr(error, "reason", error)
            raise self._error("no answer", str(cause.__cause__ or type(cause).__name__)) from None

    def _adapt(self, complaint: str) -> bool:
        """Give up a setting that the server names, as those of reasoning models do."""
        if self.limit_name == "max_tokens" and REFUSED_LIMIT.search(complaint):
            self.limit_name = "max_completion_tokens"
            return True
        return "temperature" in complaint and self.settings.pop("temperature", None) is not None

    def _answer(self, body: str) -> Answer:
        try:
            choice = json.loads(body)["choices"][0]
            message, ending = choice["message"], choice.get("finish_reason")
            if message.get("refusal") or ending == "content_filter":
                return Answer(f"refused: {message.get('refusal') or ending}")
            answer = Answer(_text(message.get("content")), cut_off=ending == "length")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._error("this is not a chat completion", body) from None
        if not (answer.text.strip() or answer.cut_off):
            raise self._error("the answer is empty", body)
        return answer

    def _error(self, cause: str, detail: str) -> FloorcastError:
        for secret in filter(None, (self.key, self.url.query)):
            detail = detail.replace(secret, "...")
        parts = self.name, cause, printable(" ".join(detail.split()))
        return FloorcastError(f"{': '.join(filter(None, parts))}. The same command resumes")


def _text(content: Any) -> str:
    """Content is text, null, or a list of parts, of which some may be reasoning."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or [] if part["type"] == "text")


def _endpoint(address: str) -> Url:
    try:
        url = parse_url(address.strip())
    except LocationParseError:
        url = Url()
    if url.scheme not in ("http", "https") or not url.host:
        raise FloorcastError("the address must be a URL that starts with http:// or https://")
    if url.auth:
        raise FloorcastError(f"the address holds a password or key; give it in {KEY_VARIABLE}")
    path = (url.path or "").rstrip("/").removesuffix(ENDPOINT) + ENDPOINT
    return url._replace(path=path, fragment=None)


def _pool(url: Url) -> urllib3.PoolManager:
    proxy = getproxies().get(str(url.scheme))
    if not proxy or proxy_bypass(str(url.netloc)) or _is_loopback(str(url.host)):
        return urllib3.PoolManager()
    try:
        via = parse_url(proxy if "://" in proxy else f"http://{proxy}")
        login = urllib3.make_headers(proxy_basic_auth=via.auth and unquote(via.auth))
        return urllib3.ProxyManager(via.url, proxy_headers=login)
    except HTTPError:
        raise FloorcastError(f"{url.scheme}_proxy is not the address of an HTTP proxy") from None


def _is_loopback(host: str) -> bool:
    """Servers print 0.0.0.0 as their address, and that too leads to this machine."""
    if f".{host}".rstrip(".").endswith(".localhost"):
        return True
    try:
        found = socket.getaddrinfo(host.strip("[]"), None)
    except (OSError, UnicodeError):
        return False  # a name that only the proxy knows
    addresses = (ipaddress.ip_address(place[0]) for *_, place in found)
    plain = (getattr(address, "ipv4_mapped", None) or address for address in addresses)
    return any(address.is_loopback or address.is_unspecified for address in plain)
