"""Each study's own table, with the reported figures beside the user's."""

from collections.abc import Sequence

from floorcast.report.budgets import unequal_among
from floorcast.report.caveats import stamp
from floorcast.report.reported import RESIDUAL_COLUMNS, SCREEN_COLUMNS, Column, reported_for
from floorcast.report.results import Entrant, Results, entrants, scored_lines
from floorcast.report.tables import Table
from floorcast.report.verdicts import learned_conditions, oracle_gap_share
from floorcast.report.wording import MISSING, number, sentences, with_interval

RESIDUAL_STUDIES = ("base", "base-train", "stage-one", "stage-two")
SCREEN_STUDIES = ("oracle-screen", "visible-speakers")
TITLES = {
    "base": "The given base",
    "base-train": "The trained base",
    "stage-one": "Stage one: a residual on the frozen base",
    "stage-two": "Stage two: selective fine-tuning",
    "oracle-screen": "The oracle screen",
    "visible-speakers": "Visible speakers",
    "track-controls": "The track controls",
}
GENERAL_COLUMNS = (
    Column("0.2-s mAP", "map", "0.2"),
    Column("Mean mAP", "map"),
    Column("Mean mAP, full", "map", timeline="full"),
    Column("Onset AP", "onset_ap"),
    Column("Offset AP", "offset_ap"),
    Column("False entry at 50", "false_entry_at_50"),
    Column("False yield at 50", "false_yield_at_50"),
)
UNITS = "In percent, on the causal-valid timeline unless marked full."


def study_tables(results: Results) -> list[Table]:
    tables = [_own_table(results, "kept")]
    if any(results.label(name, "last") for name in results.run.conditions):
        tables.append(_own_table(results, "last"))
    if results.study == "visible-speakers":
        tables += [_gap_table(results), _estimator_table(results)]
    return [table for table in tables if table.rows]


def figures(entrant: Entrant, columns: Sequence[Column], checkpoint: str = "kept") -> list[float]:
    _, results, condition = entrant
    return [
        results.mean(condition, metric, horizon, timeline=timeline, checkpoint=checkpoint)
        for _, metric, horizon, timeline in columns
    ]


def _own_table(results: Results, checkpoint: str) -> Table:
    residual = results.study in RESIDUAL_STUDIES
    columns: Sequence[Column] = GENERAL_COLUMNS
    if residual or results.study in SCREEN_STUDIES:
        columns = RESIDUAL_COLUMNS if residual else SCREEN_COLUMNS
    shown, absent = _references(results)
    shown += entrants(results)
    values = {entrant.name: figures(entrant, columns, checkpoint) for entrant in shown}
    rows = [[name, *(number(value, 3) for value in row)] for name, row in values.items()]
    reported, source = reported_for(results) if checkpoint == "kept" else None, ""
    if reported:
        comparable = reported.split == results.split
        source = f"Reported figures are the study's, on {reported.source}, and unverified"
        source += "." if comparable else f"; yours are on {results.split}, so they do not compare."
        if residual and not any(name.startswith("egospeak-") for name in results.run.features):
            source += " They are for EgoSpeak's released features, which this run does not read."
        for name, theirs in reported.figures.items():
            after = next((at for at, row in enumerate(rows) if row[0] == name), len(rows))
            rows.insert(after + 1, [f"{name}, reported", *(number(value, 3) for value in theirs)])
        if results.study == "base" and comparable:
            pairs = zip(values[shown[0].name], reported.figures["frozen"], strict=True)
            rows.append(["difference", *(number(ours - theirs, 3, "+") for ours, theirs in pairs)])
    title = TITLES.get(results.study, "Dense scores and false rates")
    if results.label(shown[-1].condition, "last"):
        title += ", last checkpoints" if checkpoint == "last" else ", best checkpoints"
    classes = "The three class APs are at 0.2 s." * (results.study in SCREEN_STUDIES)
    caption = sentences(UNITS, classes, stamp(results), unequal_among(shown), absent, source)
    header = ["Condition", *(column.heading for column in columns)]
    table = Table(title, header, rows, caption, folded=checkpoint == "last")
    return table.transposed("Metric") if residual else table


def _references(results: Results) -> tuple[list[Entrant], str]:
    """The original base and stage one stay in stage two's table. Or else why they are absent."""
    if results.study != "stage-two":
        return [], ""
    earlier = results.run.earlier
    if earlier is None or all(line.split != results.split for line in scored_lines(earlier)):
        return [], f"The stage-one run was not found with scores on {results.split}."
    stage_one = Results(earlier, results.split, results.mode)
    names = {"frozen": "frozen", "fused": "stage-one fused", "control": "stage-one control"}
    return [Entrant(names[c], stage_one, c) for c in earlier.conditions if c in names], ""


def _gap_table(results: Results) -> Table:
    rows = []
    if {"audio", "aggregate-visible"} <= set(results.run.conditions):
        for name in learned_conditions(results):
            shares = (oracle_gap_share(results, name, horizon) for horizon in ("0.2", "mean"))
            cells = ("undefined" if share is None else with_interval(share) for share in shares)
            rows.append([name, *cells])
    caption = sentences(
        "(learned - audio) / (aggregate-visible - audio), with its 95% interval. It is undefined "
        "where the gap's own interval holds zero.",
        stamp(results),
    )
    header = ["Condition", "0.2-s mAP", "Mean mAP"]
    return Table("Share of the oracle gap recovered", header, rows, caption)


def _estimator_table(results: Results) -> Table:
    scored = {
        name: feature.identity["estimator_ap"]
        for name, feature in results.run.features.items()
        if "estimator_ap" in feature.identity
    }
    splits = list(dict.fromkeys(split for aps in scored.values() for split in aps))
    rows = [
        [name, *(MISSING if aps.get(split) is None else number(aps[split]) for split in splits)]
        for name, aps in scored.items()
    ]
    caption = "AP in percent for each visible face. On training recordings it is out of fold."
    return Table("The estimator's own AP", ["Feature", *splits], rows, caption)
