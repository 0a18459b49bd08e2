"""The main lines of metrics.csv, to read in a terminal."""

import itertools
import math
from collections.abc import Iterator, Sequence

from floorcast.metrics.baselines import BASELINES
from floorcast.metrics.dense import METRICS
from floorcast.metrics.evaluate import OPPORTUNITY
from floorcast.metrics.protocol import RECALLS
from floorcast.metrics.results import Line
from floorcast.timeline.windows import KINDS

HORIZONS = ("0.2", "1.0", "2.0", "mean")
WIDTH = 30


def summarise(lines: Sequence[Line]) -> str:
    """Causal-valid figures, with a block for each condition and seed."""
    valid = [line for line in lines if line.timeline == "causal_valid"]
    blocks = []
    for (condition, seed), own in itertools.groupby(valid, lambda line: line[:2]):
        found = {(line.metric, line.horizon_s): line for line in own}
        title = str(condition) if seed is None else f"{condition}, seed {seed}"
        blocks.append("\n".join([title, *_dense(found), *_events(found)]))
    return "\n\n".join(blocks)


def _number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.1f}"


def _row(name: str, cells: Sequence[str], note: str = "") -> str:
    return f"{name:{WIDTH}}{''.join(f'{cell:>8}' for cell in cells)}  {note}".rstrip()


def _dense(found: dict[tuple[str, str], Line]) -> Iterator[str]:
    yield _row("", HORIZONS)
    for metric in METRICS:
        yield _row(metric, [_number(found[metric, horizon].value) for horizon in HORIZONS])


def _events(found: dict[tuple[str, str], Line]) -> Iterator[str]:
    def number(metric: str) -> str:
        return _number(found[metric, ""].value)

    for prefix, kind in itertools.product(("", OPPORTUNITY), KINDS):
        if events := found.get((f"{prefix}{kind}_windows_event", "")):
            competing = found[f"{prefix}{kind}_windows_competing", ""]
            counts = f"{events.value:.0f} events, {competing.value:.0f} competing"
            yield f"\n{prefix}{kind}: {events.count} windows, {counts}  {events.note}".rstrip()
            yield _row("", ["model", "low", "high", *BASELINES])
            for metric in (f"false_{kind}_at_{recall}" for recall in RECALLS):
                own = [number(prefix + metric + end) for end in ("", "_low", "_high")]
                others = [number(f"{prefix}baseline_{name}_{metric}") for name in BASELINES]
                yield _row(metric, own + others)
            start = f"{prefix}{kind}_threshold_for_"
            for (metric, _), line in found.items():
                if metric.startswith(start) and not metric.endswith("_in_sample"):
                    target = metric.removeprefix(start)
                    recall = number(f"{prefix}{kind}_recall_for_{target}")
                    false = number(f"{prefix}{kind}_false_rate_for_{target}")
                    reached = f"recall {recall}, false rate {false}  {line.note}"
                    yield f"at {line.value:.3f}, fitted for {target}: {reached}".rstrip()
    yield f"\nwearer's starts that no window covers: {number('uncovered_starts')}%"
