"""A forecast in a few lines of text."""

import numpy as np

from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import CLASSES, HORIZONS_S, Labels
from floorcast.timeline.windows import KINDS, find_windows

WIDTH = 64
SHADES = " .:*#"
MOMENTS = 5


def summarise(forecast: Forecast) -> str:
    lines = [f"{forecast.time_s[-1]:.1f} s, {len(forecast)} rows"]
    perceived = not np.isnan(forecast.now).any()
    speaking = forecast.now if perceived else forecast.probs[:, 0, 1:]
    for name, values in zip(CLASSES[1:], speaking.T, strict=True):
        columns = np.array_split(values, min(WIDTH, len(values)))
        lane = "".join(SHADES[round(column.mean() * (len(SHADES) - 1))] for column in columns)
        lines.append(f"{name} |{lane}| {np.mean(values > 0.5):4.0%}")
    if perceived and forecast.enter is not None and forecast.yield_ is not None:
        labels = Labels.unbroken(*(forecast.now > 0.5).T)
        titles = ("Pauses where the wearer may enter", "Overlaps where the wearer may yield")
        for kind, title, scores in zip(
            KINDS, titles, (forecast.enter, forecast.yield_), strict=True
        ):
            starts = find_windows(labels, kind).start
            likeliest = np.sort(starts[np.argsort(-scores[starts])[:MOMENTS]])
            moments = ", ".join(f"{forecast.time_s[t]:.1f} s ({scores[t]:.0%})" for t in likeliest)
            lines.append(
                f"{title}: {len(starts)}" + (f"; likeliest at {moments}" if moments else "")
            )
    for horizon in (0, 4, 9):
        shares = zip(("nobody", *CLASSES[1:]), forecast.probs[-1, horizon], strict=True)
        text = ", ".join(f"{name} {share:.0%}" for name, share in shares)
        lines.append(f"{HORIZONS_S[horizon]:.1f} s after the end: {text}")
    return "\n".join(lines)
