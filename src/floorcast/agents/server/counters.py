"""What the server tells Prometheus."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

WAIT_BUCKETS_S = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)


class Counters:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: dict[str, Any] = {"namespace": "floorcast", "registry": self.registry}
        self.open_calls = Gauge("open_calls", "Calls in progress.", **own)
        self.calls = Counter("calls", "Calls accepted.", **own)
        self.refusals = Counter("refusals", "Requests refused, by status.", ["status"], **own)
        self.errors = Counter("message_errors", "Messages answered with an error.", **own)
        self.decisions = Counter("decisions", "Decisions sent, by action.", ["action"], **own)
        self.wait = Histogram(
            "decision_seconds",
            "From a live call's sound being read to its decision.",
            buckets=WAIT_BUCKETS_S,
            **own,
        )
