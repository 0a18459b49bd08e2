"""Line charts, laid out here and drawn as SVG by `blocks.html`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

Values = Sequence[float | None] | np.ndarray  # None or NaN where undefined

# Dashes tell the lines apart where colour cannot, as in print.
COLOURS = (
    "var(--wearer)",
    "var(--others)",
    "var(--entry)",
    "var(--yield)",
    "var(--warning)",
    "var(--text)",
)
DASHES = ("", "7 3", "2 3", "9 3 2 3", "4 4")


class Style(NamedTuple):
    colour: str
    dash: str
    width: float = 2


def style(index: int) -> Style:
    return Style(COLOURS[index % len(COLOURS)], DASHES[index % len(DASHES)])


def reference_style(index: int = 0) -> Style:
    return Style("var(--muted)", DASHES[index % len(DASHES)], 1)


class Series(NamedTuple):
    name: str
    x: Values
    y: Values
    style: Style
    band: tuple[Values, Values] | None = None
    dots: Sequence[tuple[float, float, str]] = ()  # with the text shown on hover
    labelled: bool = False  # that text stands beside the dots, in place of a legend


class Axis(NamedTuple):
    label: str
    ticks: list[float]
    start: float  # where its first and last tick are in the picture
    end: float

    def place(self, value: float) -> float:
        low, high = self.ticks[0], self.ticks[-1]
        return round(self.start + (self.end - self.start) * (value - low) / (high - low), 1)


class Chart:
    WIDTH, HEIGHT = 340, 240

    def __init__(self, title: str, x_label: str, y_label: str, series: list[Series]) -> None:
        self.title, self.series = title, series
        heights = [values for line in series for values in (line.y, *(line.band or ()))]
        self.x = Axis(x_label, _ticks(line.x for line in series), 48, self.WIDTH - 14)
        self.y = Axis(y_label, _ticks(heights), self.HEIGHT - 38, 8)

    def points(self, xs: Values, ys: Values) -> str:
        pairs = np.array([xs, ys], float).T
        placed = (f"{self.x.place(x)},{self.y.place(y)}" for x, y in pairs if np.isfinite(x + y))
        return " ".join(placed)

    def outline(self, line: Series) -> str:
        assert line.band is not None
        low, high = line.band
        return f"{self.points(line.x, low)} {self.points(line.x[::-1], high[::-1])}"


@dataclass(frozen=True)
class Figure:
    """Charts side by side."""

    kind: ClassVar[str] = "figure"

    title: str
    charts: list[Chart]
    caption: str = ""

    @property
    def one_legend(self) -> bool:
        return len({tuple(line.name for line in chart.series) for chart in self.charts}) == 1


def _ticks(values: Iterable[Values]) -> list[float]:
    """Three to seven round numbers that span the values."""
    joined = np.concatenate([[], *(np.array(part, float) for part in values)])
    finite = joined[np.isfinite(joined)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
    if high - low < 1e-6:
        low, high = low - 1, high + 1
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(m * power for m in (1, 2, 5, 10) if 5 * m * power >= (high - low) * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(index * step, 10) for index in range(first, last + 1)]
