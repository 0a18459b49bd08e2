"""How sure a policy has to be, which is less the longer it has put a decision off."""

from dataclasses import dataclass

from floorcast.runtime.presets import PolicySettings

# A forecaster that sees the wearer answer late expects it to answer less. So where `enter` has been
# lower than this at the turns answered lately, its threshold is lowered in proportion.
USUAL_ENTER, ADAPTATION = 0.65, 0.3
SHORTEST_GAP_S = 0.2  # the least pause that a request for the floor takes, just before its deadline
SURE_GAP_S = 2.0  # a request takes a pause this long, whatever the forecast


def falling(threshold: float, elapsed_s: float, first_s: float, last_s: float | None) -> float:
    if last_s is not None and elapsed_s >= last_s - 1e-6:
        return 0.0
    if last_s is None or elapsed_s <= first_s:
        return threshold
    return threshold * (last_s - elapsed_s) / (last_s - first_s)


@dataclass
class EntryScores:
    """`enter`, in this pause and before it."""

    latest: float = 0.0
    # People who have not answered at once seldom do, so `enter` sinks as a pause goes on.
    best: float = 0.0
    best_before: float = 0.0  # in the pause before, which goes on if a cough was all that ended it
    usual: float = USUAL_ENTER  # at the turns answered lately

    def end_pause(self) -> None:
        self.best, self.best_before = 0.0, self.best or self.best_before

    def answered(self, probability: float) -> None:
        self.usual += ADAPTATION * (probability - self.usual)

    def threshold(self, settings: PolicySettings, silence_s: float, last_s: float | None) -> float:
        threshold = settings.enter_threshold
        if settings.max_wait_s is not None:  # without a bound, not every turn is to be answered
            threshold *= min(1, self.usual / USUAL_ENTER)
        return falling(threshold, silence_s, settings.min_wait_s, last_s)


@dataclass(frozen=True)
class Request:
    """The application wants the floor. A pause need be less good as the deadline nears."""

    made_s: float
    due_s: float

    def threshold(self, settings: PolicySettings, time_s: float, silence_s: float) -> float | None:
        """For the chance that others stay silent. None while the pause is too short."""
        left = falling(1, time_s, self.made_s, self.due_s)
        least_s = max(settings.min_wait_s * left, min(settings.min_wait_s, SHORTEST_GAP_S))
        if silence_s < least_s:
            return None
        return falling(settings.enter_threshold * left, silence_s, least_s, SURE_GAP_S)
