"""Keep text from files from steering the terminal."""

import re
from typing import Any, TextIO

from floorcast.errors import printable

# All that progress bars and the live panel need, and only where they put it.
REDRAWING = re.compile(
    r"(\A\r|\A(?:\x1b\[A)+\Z|\A\x1b\[\d+F(?=.*\x1b\[K\n\Z)|\x1b\[K(?=\n))", re.DOTALL
)


class PlainStream:
    """Stands in for standard output or error, and spells out control characters."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        parts = REDRAWING.split(text)
        parts[::2] = map(printable, parts[::2])
        encoding = self._stream.encoding or "utf-8"
        self._stream.write("".join(parts).encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        if name in ("buffer", "writelines"):  # ways around `write`; click takes the first
            raise AttributeError(name)
        return getattr(self._stream, name)
