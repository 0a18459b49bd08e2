"""Does the global state add to a frozen base?"""

from floorcast.report.results import Results
from floorcast.report.study import Verdict
from floorcast.report.verdicts import Contest, judge
from floorcast.studies.easycom.reported import FROZEN, Reported, ResidualStudy

FUSED = (77.739, 72.716, 62.714, 62.676, 25.091, 40.604)


class Study(ResidualStudy):
    title = "Stage one: a residual on the frozen base"
    reported = Reported("test", "Sessions 1-3, one seed", {"frozen": FROZEN, "fused": FUSED})

    def verdict(self, results: Results) -> Verdict:
        optional = [name for name in ("frozen", "mismatched") if name in results.run.conditions]
        return judge(
            results,
            [Contest("fused", rival) for rival in ("control", *optional)],
            "The global state adds to the base, beyond what the same residual gains without it.",
            "No gain is claimed for the global state.",
        )
