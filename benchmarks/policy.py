"""The default policy in a closed loop, on rendered calls in voices that the model never heard."""

from typing import Any

import numpy as np

import floorcast
from benchmarks._closed_loop import GIVE_UP_S, Call, Setup, Tally
from benchmarks._common import Size, data
from benchmarks._replays import replay_calls
from floorcast.corpora.scenes.voices import Voice, read_voices
from floorcast.runtime.policy import Policy
from floorcast.voice.train.synthesis.held_out import is_held_out_voice
from floorcast.voice.train.synthesis.silero import Silero

CALL_S = 180
FIRST_SEED = 1000  # the presets were tuned on lower seeds, and on the other half of the voices
WHOLE = ("sound", "constant_forecast", "flag")  # the other setups take a third of the calls
SETUPS = {
    "sound": Setup(),
    "constant_forecast": Setup(constant=0.5),
    "flag": Setup(flag=True),
    "flag_without_echo": Setup(flag=True, echo=False),
    "late_echo": Setup(echo_late_s=(0.4, 0.55)),
    "slow_agent": Setup(thinking_s=(1.5, 2.5)),
}


def unseen_voices() -> tuple[list[Voice], list[Voice]]:
    """Those for tuning, and those for reporting."""
    voices = read_voices(data("voices"), is_held_out_voice, Silero().may_be_speech)
    voices.sort(key=lambda voice: voice.name)
    return voices[::2], voices[1::2]


def simulate(voices: list[Voice], setup: Setup, seeds: range, **settings: Any) -> dict[str, Any]:
    model, tally = floorcast.load(), Tally()
    for seed in seeds:
        Call(model, Policy(**settings), voices, setup, seed, CALL_S).run(tally)
    ends_s, delays_s = np.array(tally.entries).T
    delay_s = _median(delays_s)
    return {
        "takeovers": len(tally.takeover_delays_s),
        "takeovers_within_1_s_percent": _percent([s <= 1 for s in tally.takeover_delays_s]),
        "median_yield_delay_s": _median(tally.takeover_delays_s),
        "backchannels": len(tally.backchannel_yields),
        "backchannel_yields_percent": _percent(tally.backchannel_yields),
        "echo_turns": len(tally.echo_yields),
        "echo_yields_percent": _percent(tally.echo_yields),
        "turns": len(delays_s),
        "unanswered_turns": int(np.isinf(delays_s).sum()),
        "median_entry_delay_s": delay_s,
        "mean_entry_delay_s": round(float(np.minimum(delays_s, GIVE_UP_S).mean()), 2),
        "p90_entry_delay_s": _median([np.percentile(delays_s, 90, method="higher")]),
        "first_minute_entry_delay_s": _median(delays_s[ends_s < 60]),
        "last_minute_entry_delay_s": _median(delays_s[ends_s > CALL_S - 60]),
        "pauses": len(tally.pauses_s),
        "cut_offs": tally.cut_offs,
        # This timer knows exactly where speech ends.
        "timer_cut_offs": sum(pause_s > (delay_s or np.inf) for pause_s in tally.pauses_s),
    }


def _percent(flags: list[bool]) -> float | None:
    return round(100 * float(np.mean(flags)), 1) if flags else None


def _median(values: Any) -> float | None:
    median = float(np.median(values)) if len(values) else np.inf
    return round(median, 2) if np.isfinite(median) else None


def main(size: Size) -> dict[str, Any]:
    _, voices = unseen_voices()
    figures = {}
    for name, setup in SETUPS.items():
        calls = (6 if size.quick else 36) // (1 if name in WHOLE else 3)
        figures[name] = simulate(voices, setup, range(FIRST_SEED, FIRST_SEED + calls))
    own = figures["sound"]
    met = (
        (own["takeovers_within_1_s_percent"] or 0) >= 90
        and own["backchannel_yields_percent"] <= 30
        and own["echo_yields_percent"] <= 5
        and figures["flag"]["echo_yields_percent"] <= 5
        and (own["median_entry_delay_s"] or np.inf) <= 0.6
        and own["cut_offs"] < own["timer_cut_offs"]
    )
    real = replay_calls()
    met &= real["floorcast"]["cut_offs"] <= real["pipecat"]["cut_offs"] / 2
    met &= real["floorcast"]["mean_entry_delay_s"] <= 0.6
    return {"rendered": figures, "real_calls": real, "target_met": met}
