"""How much of the oracle's gain does an estimator win?"""

from floorcast.metrics.bootstrap import Estimate
from floorcast.report.caveats import stamp
from floorcast.report.results import Results
from floorcast.report.study import Verdict
from floorcast.report.tables import Table
from floorcast.report.verdicts import Contest, judge
from floorcast.report.wording import MISSING, number, sentences, with_interval
from floorcast.studies.oracle.reports import oracle_screen


class Study(oracle_screen.Study):
    title = "Visible speakers"
    reported = oracle_screen.Study.reported._replace(
        figures={name: oracle_screen.SCREEN[name] for name in ("audio", "aggregate-visible")}
    )
    caveat = (
        "Transcript spans include their pauses, so all of the oracle gap may be out of "
        "causal reach."
    )

    def verdict(self, results: Results) -> Verdict:
        """The claim is about the first learned condition; the others are set beside it."""
        main, *others = learned_conditions(results) or ["learned"]
        beside = [Contest(name, "audio", horizon="0.2") for name in (*others, "audio-array")]
        return judge(
            results,
            [Contest(main, "audio", horizon="0.2")],
            "The learned visible-speaker branch helps the 0.2-s forecast.",
            "No gain is claimed for the learned visible-speaker branch.",
            beside=[*beside, Contest("aggregate-visible", "audio", horizon="0.2")],
        )

    def tables(self, results: Results) -> list[Table]:
        return [_gap_table(results), _estimator_table(results)]


def oracle_gap_share(results: Results, learned: str, horizon: str = "0.2") -> Estimate | None:
    """(learned - audio) / (aggregate-visible - audio). None unless that gap is clear of zero."""
    gap = results.difference("aggregate-visible", "audio", "map", horizon)
    gain = results.difference(learned, "audio", "map", horizon)
    return gain / gap if gain is not None and gap is not None and gap.sign else None


def learned_conditions(results: Results) -> list[str]:
    return [name for name in results.run.conditions if name.startswith("learned")]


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
