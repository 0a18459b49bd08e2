"""Ask a model at an OpenAI-compatible address."""

import http.client
import json
import os
import time
import urllib.error
import urllib.request

from floorcast.errors import FloorcastError

KEY_VARIABLE = "FLOORCAST_API_KEY"
TIMEOUT_S = 120
WAITS_S = (1, 4, 16)  # before each new try, when the server is busy
BUSY = (408, 429, 500, 502, 503, 504)
MAX_BYTES = 1 << 20


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Transcripts and the key go to the given address only."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class ChatServer:
    def __init__(self, address: str, model: str, max_tokens: int) -> None:
        if not address.lower().startswith(("http://", "https://")):
            raise FloorcastError(f"the address must start with http:// or https://, not {address}")
        self.url = address.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self.settings = {"model": model, "temperature": 0, "max_tokens": max_tokens}
        self.headers = {"Content-Type": "application/json"}
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            self.headers["Authorization"] = f"Bearer {key}"
        self.opener = urllib.request.build_opener(_NoRedirects)

    def __call__(self, prompt: str) -> str:
        reply = self._post(self.settings | {"messages": [{"role": "user", "content": prompt}]})
        try:
            return str(json.loads(reply)["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError):
            raise FloorcastError(f"{self.url} did not answer as a chat completion does") from None

    def _post(self, body: dict[str, object]) -> bytes:
        waits = list(WAITS_S)
        while True:
            try:
                request = urllib.request.Request(self.url, json.dumps(body).encode(), self.headers)
                with self.opener.open(request, timeout=TIMEOUT_S) as response:
                    return response.read(MAX_BYTES)
            except urllib.error.HTTPError as error:
                if error.code in BUSY and waits:
                    time.sleep(waits.pop(0))
                    continue
                hint = f"; set {KEY_VARIABLE}" if error.code in (401, 403) else ""
                cause = f"{error.code} {error.reason}{hint}"
            except (OSError, ValueError, http.client.HTTPException) as error:
                cause = str(getattr(error, "reason", type(error).__name__))
            raise FloorcastError(f"{self.url}: {cause}. The same command resumes")
