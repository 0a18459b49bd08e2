"""What a study adds to a report. A recipe's `study` names a module that defines `Study`."""

from collections.abc import Sequence
from typing import NamedTuple

from floorcast import registry
from floorcast.report.results import Entrant, Results
from floorcast.report.tables import Table
from floorcast.report.wording import sentences
from floorcast.store.runs import Run


class Column(NamedTuple):
    heading: str
    metric: str
    horizon: str = "mean"
    timeline: str = "causal_valid"


class Row(NamedTuple):
    name: str
    values: Sequence[float]
    sign: str = ""  # "+" for differences


class Verdict(NamedTuple):
    supported: bool
    conclusion: str
    evidence: list[str]

    @property
    def sentence(self) -> str:
        return sentences(self.conclusion, *self.evidence)


class Check(NamedTuple):
    passed: bool | None  # None where the figures do not compare
    sentence: str


class BaseStudy:
    """As it stands, this reports a run that belongs to no study."""

    title = "Dense scores and false rates"
    columns: Sequence[Column] = (
        Column("0.2-s mAP", "map", "0.2"),
        Column("Mean mAP", "map"),
        Column("Mean mAP, full", "map", timeline="full"),
        Column("Onset AP", "onset_ap"),
        Column("Offset AP", "offset_ap"),
        Column("False entry at 50", "false_entry_at_50"),
        Column("False yield at 50", "false_yield_at_50"),
    )
    legend = ""  # for the table's caption
    transposed = False
    caveat = ""

    def verdict(self, results: Results) -> Verdict | None:
        """None has each of the recipe's comparisons judged alone."""
        return None

    def check(self, results: Results) -> Check | None:
        return None

    def references(self, results: Results) -> tuple[list[Entrant], str]:
        """Conditions of other runs to show first, or else why they are absent."""
        return [], ""

    def add_reported(self, results: Results, rows: list[Row]) -> str:
        """Insert published figures, and say where they are from."""
        return ""

    def tables(self, results: Results) -> list[Table]:
        return []

    def input_caveats(self, run: Run) -> list[str]:
        """Asked of every study for every run, since any run may read a study's features."""
        return []


def all_studies() -> dict[str, BaseStudy]:
    return {name: registry.find("reports", name).Study() for name in registry.names("reports")}


def study_of(results: Results) -> BaseStudy:
    return all_studies().get(results.run.recipe.study) or BaseStudy()
