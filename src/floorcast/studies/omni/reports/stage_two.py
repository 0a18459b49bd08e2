"""Does fine-tuning the base add to stage one?"""

from floorcast.report.results import Entrant, Results, scored_lines
from floorcast.report.study import Verdict
from floorcast.report.verdicts import Contest, judge
from floorcast.studies.easycom.reported import FROZEN, Reported, ResidualStudy
from floorcast.studies.omni.reports.stage_one import FUSED


class Study(ResidualStudy):
    title = "Stage two: selective fine-tuning"
    reported = Reported(
        "test", "Sessions 1-3, one seed", {"frozen": FROZEN, "stage-one fused": FUSED}
    )
    caveat = (
        "Stage two is exploratory. It does not pass the gate that audited ENTRY and YIELD "
        "results would."
    )

    def verdict(self, results: Results) -> Verdict:
        return judge(
            results,
            [Contest("fused", "fused-continued")],
            "Fine-tuning the base does better than as many more epochs of stage one.",
            "No gain is claimed for fine-tuning over as many more epochs of stage one.",
            beside=[Contest("fused", "control"), Contest("control", "control-continued")],
        )

    def references(self, results: Results) -> tuple[list[Entrant], str]:
        """The original base and stage one stay in stage two's table."""
        earlier = results.run.earlier
        if earlier is None or all(line.split != results.split for line in scored_lines(earlier)):
            return [], f"The stage-one run was not found with scores on {results.split}."
        stage_one = Results(earlier, results.split, results.mode)
        names = {"frozen": "frozen", "fused": "stage-one fused", "control": "stage-one control"}
        return [Entrant(names[c], stage_one, c) for c in earlier.conditions if c in names], ""
