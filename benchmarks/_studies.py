"""What the benchmarks that run a study's recipe print."""

from typing import Any

from floorcast.report.results import Results


def differences(results: Results, metric: str, horizon: str) -> dict[str, Any]:
    """The recipe's paired differences, with intervals and each seed's own."""
    figures = {}
    for first, second in results.comparisons:
        if difference := results.difference(first, second, metric, horizon):
            figures[f"{first} - {second}"] = {
                "value": round(difference.value, 2),
                "interval": [round(difference.low, 2), round(difference.high, 2)],
                "seeds": [round(float(value), 2) for value in difference.per_seed],
            }
    return figures


def means(results: Results, metric: str, horizon: str) -> dict[str, float]:
    return {name: round(results.mean(name, metric, horizon), 2) for name in results.run.conditions}
