"""Does perfectly timed speech activity of the visible people help?"""

from floorcast.report.results import Results
from floorcast.report.study import Column, Verdict
from floorcast.report.verdicts import Contest, judge
from floorcast.studies.easycom.reported import Reported, ReportedStudy

ORACLE_RIVALS = ("audio", "visibility-only", "delayed")
SCREEN = {
    "audio": (72.579, 59.846, 66.825, 91.067, 58.773),
    "visibility-only": (71.951, 57.856, 66.735, 91.260, 58.865),
    "delayed": (72.023, 57.863, 66.886, 91.319, 58.896),
    "aggregate-visible": (79.546, 69.794, 72.653, 96.190, 61.684),
    "per-person": (78.805, 69.741, 71.005, 95.668, 61.109),
    "shuffled-id": (78.863, 68.701, 71.855, 96.033, 61.186),
}


class Study(ReportedStudy):
    title = "The oracle screen"
    columns = (
        Column("0.2-s mAP", "map", "0.2"),
        Column("Background", "ap_background", "0.2"),
        Column("Wearer", "ap_wearer", "0.2"),
        Column("Others", "ap_others", "0.2"),
        Column("Mean mAP", "map"),
    )
    legend = "The three class APs are at 0.2 s."
    reported = Reported("select", "Session 12, one seed", SCREEN)

    def verdict(self, results: Results) -> Verdict:
        return judge(
            results,
            [Contest("aggregate-visible", rival, horizon="0.2") for rival in ORACLE_RIVALS],
            "Knowing whether visible people are speaking now helps the 0.2-s forecast.",
            "No gain is claimed for knowing whether visible people are speaking.",
            beside=[Contest("per-person", "shuffled-id", horizon="0.2")],
        )
