"""Does it help to know which past speech was whose?"""

from floorcast.metrics.results import OUT_OF_FOLD
from floorcast.report.results import Results
from floorcast.report.study import BaseStudy, Verdict
from floorcast.report.verdicts import Contest, judge
from floorcast.report.wording import sentences
from floorcast.store.seal import seal_of

TRACK_CONTROLS = ("no-id", "broken-continuity", "time-shifted", "capacity-matched")


class Study(BaseStudy):
    title = "The track controls"

    def verdict(self, results: Results) -> Verdict:
        metrics = ("map", "false_entry_at_50")
        needed = [
            Contest("tracks", rival, metric) for metric in metrics for rival in TRACK_CONTROLS
        ]
        yields = [Contest("tracks", control, "false_yield_at_50") for control in TRACK_CONTROLS]
        present = set(results.run.conditions)
        changes = [results.difference(*c) for c in yields if present >= set(c[:2])]
        confirms = results.split == OUT_OF_FOLD or (
            results.split == "test" and seal_of(results.run)
        )
        obstacle = sentences(
            ""
            if confirms
            else f"On {results.split} this is only a screen: the claim needs out-of-fold scores "
            "(`run --folds`) or a frozen run's test.",
            "Tracks are clearly worse in false yields." * any(c and c.sign > 0 for c in changes),
        )
        return judge(
            results,
            needed,
            "Continuity is supported: correct tracks beat all four controls in mean mAP and in "
            "false entries, and are not clearly worse in false yields.",
            "Continuity is not supported: the result is inconclusive, and the simpler "
            "model stands.",
            beside=yields,
            obstacle=obstacle,
        )
