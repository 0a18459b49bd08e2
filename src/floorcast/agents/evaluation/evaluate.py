"""Replay a policy on many calls, beside a timer and Pipecat's default."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from floorcast.agents.evaluation import eot_bench, pipecat_default
from floorcast.agents.evaluation.calls import RecordedCall, find_calls
from floorcast.agents.evaluation.figures import Moments, joined
from floorcast.agents.evaluation.forecasting import ForecastCall, forecast_call, load_model
from floorcast.agents.evaluation.replay import Outcomes, pause_scores, replay
from floorcast.errors import FloorcastError, FloorcastWarning
from floorcast.formats.files import visible_files
from floorcast.metrics.cut_offs import Curve, Scores, sweep
from floorcast.metrics.turns import Overlap, Pause
from floorcast.runtime.manifest import BUNDLED
from floorcast.runtime.policy import Policy
from floorcast.timeline.rows import ROW_S
from floorcast.training.jobs import Workers
from floorcast.voice.completeness import FOLDS

OURS, TIMER, PIPECAT, SMART_TURN = "floorcast", "timer", "Pipecat's default", "Smart Turn"
MARKED_PRESETS = ("eager", "balanced", "patient", "dictation")
IN_SAMPLE = "The model trained on {} of these calls, which flatters its figures."
SWAPPED = (
    "The sides may be swapped: in most calls the side taken for the caller opens with a long "
    "greeting, as an agent does. If so, give the other as --wearer."
)


class ReplayedCall(NamedTuple):
    call: RecordedCall
    seconds: float
    pauses: list[Pause]
    overlaps: list[Overlap]
    seems_swapped: bool
    outcomes: dict[str, Outcomes]  # by system or preset
    scores: dict[str, list[list[tuple[float, float]]]]


@dataclass(frozen=True)
class Evaluation:
    calls: list[ReplayedCall]
    skipped: list[str]
    moments: Moments
    outcomes: dict[str, Outcomes]
    trained_on: int = 0  # of these calls, by their names

    def curves(self) -> dict[str, Curve]:
        lengths_s = self.moments.lengths_s
        if not self.moments.holds.any():
            return {}
        return {
            name: sweep(
                lengths_s, Scores.from_lists([s for c in self.calls for s in c.scores[name]])
            )
            for name in self.calls[0].scores
        } | {TIMER: sweep(lengths_s)}

    def summary(self) -> dict[str, Any]:
        """The chosen policy's figures are at the top level."""
        moments = self.moments
        figures = {name: moments.figures(own) for name, own in self.outcomes.items()}
        return {
            "calls": len(self.calls),
            "hours": round(sum(call.seconds for call in self.calls) / 3600, 3),
            "turn_ends": int(moments.ends.sum()),
            "pauses": int(moments.holds.sum()),
            "censored": sum(pause.outcome == "censored" for pause in moments.pauses),
            "backchannels": int(moments.of_kind("backchannel").sum()),
            "takeovers": int(moments.of_kind("takeover").sum()),
            **figures.pop(OURS),
            "compared": figures,
            "swept": {
                name: {
                    k: None if np.isnan(v) else round(v, 3) for k, v in c.operating_points().items()
                }
                for name, c in self.curves().items()
            },
            "skipped": self.skipped,
            "notes": notes(self.calls, self.skipped)
            + [IN_SAMPLE.format(self.trained_on)] * bool(self.trained_on),
        }


def notes(calls: Sequence[ReplayedCall | ForecastCall], skipped: Sequence[str]) -> list[str]:
    said = [SWAPPED] if sum(call.seems_swapped for call in calls) > len(calls) / 2 else []
    total = len(calls) + len(skipped)
    return said + [f"{len(skipped)} of {total} calls were skipped."] * bool(skipped)


def evaluate_calls(
    sources: Sequence[Path],
    wearer: str | None,
    model: Path | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    peers: bool = True,
    presets: bool = False,
    jobs: int = 1,
) -> Evaluation:
    """With `presets`, those are replayed too. The timer waits the chosen policy's mean delay."""
    policies = {OURS: Policy.for_model(load_model(model), preset)}
    policies[OURS].configure(**settings or {})
    policies |= {name: Policy(name) for name in MARKED_PRESETS if presets}
    peers = peers and pipecat_default.is_installed()
    calls, skipped = each_call(sources, wearer, jobs, _replayed, model, policies, peers)
    moments = Moments.of(calls)
    if not moments.ends.any():
        raise FloorcastError("no turn of the caller's is answered in these calls")
    outcomes = {name: joined([call.outcomes[name] for call in calls]) for name in calls[0].outcomes}
    waited_s = np.full(len(moments.pauses), moments.delays_s(outcomes[OURS]).mean())
    timer = Outcomes(waited_s, np.zeros(len(moments.overlaps)))
    folds = (model or BUNDLED) / FOLDS
    seen = set(np.load(folds)) if folds.exists() else set()
    trained_on = sum(Path(call.call.name).stem in seen for call in calls)
    outcomes = {OURS: outcomes.pop(OURS), TIMER: timer} | outcomes
    return Evaluation(calls, skipped, moments, outcomes, trained_on)


def each_call(
    sources: Sequence[Path], wearer: str | None, jobs: int, work: Callable[..., Any], *given: Any
) -> tuple[list[Any], list[str]]:
    """The results in the calls' order, and why each call that failed was skipped."""
    files = (p for s in sources for p in (visible_files(s) if s.is_dir() else [s]))
    tables = [path for path in files if path.suffix.lower() in eot_bench.ENDINGS]
    calls = find_calls([source for source in sources if source not in tables], wearer)
    if any(path in sources or path.suffix.lower() == ".parquet" for path in tables):
        calls += [turn for path in tables for turn in eot_bench.read_turns(path)]
    if not calls:
        raise FloorcastError(f"there are no sound files in {', '.join(map(str, sources))}")
    results = Workers(jobs).map(
        _attempt, [(at, work, call, *given) for at, call in enumerate(calls)]
    )
    done = dict(tqdm(results, "calls", len(calls), leave=False, disable=None))
    ordered = [done[at] for at in range(len(calls))]
    skipped = [result for result in ordered if isinstance(result, str)]
    if len(skipped) == len(calls):
        raise FloorcastError(skipped[0] + "; no other call can be used either" * (len(calls) > 1))
    for reason in skipped:
        warnings.warn(f"skipped: {reason}", FloorcastWarning, stacklevel=2)
    return [result for result in ordered if not isinstance(result, str)], skipped


def _attempt(at: int, work: Callable[..., Any], call: RecordedCall, *given: Any) -> tuple[int, Any]:
    try:
        return at, work(call, *given)
    except FloorcastError as error:
        return at, str(error)


def _replayed(
    recorded: RecordedCall, model: Path | None, policies: dict[str, Policy], peers: bool
) -> ReplayedCall:
    call = forecast_call(recorded, model)
    outcomes: dict[str, Any] = {}
    for name, policy in policies.items():
        same = (n for n in outcomes if policies[n].settings == policy.settings)
        policy.reset()
        outcomes[name] = outcomes[twin] if (twin := next(same, None)) else replay(call, policy)
    scores = {OURS: pause_scores(call)}
    if peers:
        outcomes[PIPECAT], scores[SMART_TURN] = pipecat_default.pipecat_default(call)
    seconds = len(call.rows) * ROW_S
    return ReplayedCall(
        recorded, seconds, call.pauses, call.overlaps, call.seems_swapped, outcomes, scores
    )
