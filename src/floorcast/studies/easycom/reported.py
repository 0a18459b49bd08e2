"""Figures that the studies reported on EasyCom, beside the user's. They are unverified."""

from collections.abc import Mapping
from typing import NamedTuple

from floorcast.report.results import Results
from floorcast.report.study import BaseStudy, Column, Row
from floorcast.store.runs import Run


class Reported(NamedTuple):
    split: str
    source: str
    figures: Mapping[str, tuple[float, ...]]  # by condition, one for each of the study's columns


FROZEN = (74.204, 63.750, 61.193, 61.155, 24.491, 38.024)


class ReportedStudy(BaseStudy):
    reported: Reported

    def add_reported(self, results: Results, rows: list[Row]) -> str:
        """Only real EasyCom has figures to set beside the user's."""
        store = results.store
        if store is None or store.corpus != "easycom" or store.facts.get("synthetic"):
            return ""
        for name, theirs in self.reported.figures.items():
            after = next((at for at, row in enumerate(rows) if row.name == name), len(rows))
            rows.insert(after + 1, Row(f"{name}, reported", theirs))
        source = f"Reported figures are the study's, on {self.reported.source}, and unverified"
        if self.reported.split == results.split:
            return f"{source}."
        return f"{source}; yours are on {results.split}, so they do not compare."


class ResidualStudy(ReportedStudy):
    """The table of the base and of the residuals on it."""

    transposed = True
    columns = (
        Column("0.2-s mAP, causal-valid", "map", "0.2"),
        Column("0.2-s wearer AP, causal-valid", "ap_wearer", "0.2"),
        Column("Mean mAP, causal-valid", "map"),
        Column("Mean mAP, full", "map", timeline="full"),
        Column("Mean onset AP", "onset_ap"),
        Column("Mean offset AP", "offset_ap"),
    )

    def add_reported(self, results: Results, rows: list[Row]) -> str:
        source = super().add_reported(results, rows)
        if source and not reads_released(results.run):
            source += " They are for EgoSpeak's released features, which this run does not read."
        return source


def reads_released(run: Run) -> bool:
    return any(name.startswith("egospeak-") for name in run.features)
