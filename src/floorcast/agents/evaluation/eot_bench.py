"""eot-bench's layout: each row of a Parquet or JSON Lines file is one turn, with its silences."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.agents.evaluation.calls import RecordedCall, in_blocks
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text, reading
from floorcast.frontend.resample import RATE, RowResampler
from floorcast.limits import check_sound
from floorcast.metrics.turns import Pause

ENDINGS = (".parquet", ".jsonl")
SHORTEST_SILENCE_S = 0.1


@dataclass(frozen=True)
class BenchTurn(RecordedCall):
    """The agent is silent. `files` holds the table."""

    row: Any = None

    def blocks(self) -> Iterator[np.ndarray]:
        for block in [*self._sound(), np.zeros((1, RATE), np.float32)]:
            yield np.stack([block.mean(axis=0), np.zeros(block.shape[1], np.float32)])

    def _sound(self) -> Iterator[np.ndarray]:
        match self.row.get("audio"):
            case bytes(content) | {"bytes": bytes(content)}:
                with tempfile.TemporaryDirectory() as folder:
                    (path := Path(folder, "audio")).write_bytes(content)
                    yield from in_blocks(path)
            case {"array": list(samples), "sampling_rate": int(rate)}:
                check_sound(rate, 1, self.name)
                yield RowResampler(rate).push(np.array([samples + [0] * (rate // 5)], np.float32))
            case str(path) | {"path": str(path)}:
                yield from in_blocks(self.files[0].parent / path)
            case _:
                raise FloorcastError(f"{self.name}: its `audio` has no bytes, array or path")

    def pauses(self) -> list[Pause]:
        """The last silence ends the turn."""
        try:
            spans = [(float(s["start"]), float(s["end"])) for s in self.row["silence_spans"]]
            *holds, last = sorted(s for s in spans if s[1] - s[0] >= SHORTEST_SILENCE_S - 1e-9)
        except (KeyError, TypeError, ValueError):
            raise FloorcastError(
                f"{self.name}: no `silence_spans` with a start and an end"
            ) from None
        return [*(Pause("hold", *span) for span in holds), Pause("end", *last)]


def read_turns(path: Path) -> list[BenchTurn]:
    try:
        if path.suffix.lower() == ".parquet":
            import pyarrow.parquet

            with reading(path):
                rows = pyarrow.parquet.read_table(path).to_pylist()
        else:
            rows = [json.loads(line) for line in read_text(path).splitlines() if line.strip()]
        return [
            BenchTurn(f"{path.name}, {row.get('id', at)}", (path,), None, row=row)
            for at, row in enumerate(rows)
        ]
    except FloorcastError:
        raise
    except (ValueError, AttributeError) as error:
        raise FloorcastError(f"{path}: not a table of turns ({error})") from None
