"""How much sooner a Pipecat bot speaks with `speculate=True`, if its language model takes 0.6 s.

Real callers' turns go through a real pipeline. The recogniser is a stand-in, which gives the words
of each phrase as an interim transcript 0.15 s after it, and as a final one after 0.3 s.
"""

from typing import Any

import numpy as np

from benchmarks._bundled import CALL_SETS, model_without
from benchmarks._common import Size, data
from floorcast.frontend.resample import RATE
from floorcast.voice.train.pauses import Side, call_sides
from tests.integrations import clock
from tests.integrations.in_pipecat import agent
from tests.integrations.line import Line

THINKING_S, INTERIM_S, FINAL_S = 0.6, 0.15, 0.3


async def reply(side: Side, last: int, speculate: bool) -> tuple[float, bool]:
    """The delay of the reply to a turn, NaN if it was cut off, and whether a withdrawn one came."""
    end, line = side.pauses[last], Line(side.other[:RATE], "Hello", thinking_s=THINKING_S)
    first = end.at + RATE // 5 - len(end.turn)
    async with agent(line, speculate=speculate, model=model_without(side.call)) as bot:
        line.say(end.turn, at_s=0)
        for at, pause in enumerate(side.pauses[: last + 1]):
            if (paused_s := (pause.at - first) / RATE) > 0:
                line.transcribe(f"phrase {at}", paused_s + INTERIM_S, final=False)
                line.transcribe(f"phrase {at}", paused_s + FINAL_S)
        await line.until(paused_s + 5)
    prompts = [line.prompts[index][1] for index in line.answered]
    withdrawn = any(said != bot.messages[: len(said)] for said in prompts)
    whole = len(line.speeches) == 1 and line.speeches[0].start_s > paused_s
    return line.speeches[0].start_s - paused_s if whole else np.nan, withdrawn


def main(size: Size) -> dict[str, Any]:
    turns = [
        (side, at)
        for name in CALL_SETS
        for side in call_sides(data(f"recordings/{name}"))
        for at, pause in enumerate(side.pauses)
        if pause.other_next
    ][:: 20 if size.quick else 1]
    found = np.array([[clock.run(reply(*turn, own)) for turn in turns] for own in (False, True)])
    plain_s, early_s = found[:, np.isfinite(found[..., 0]).all(axis=0), 0].mean(axis=1)
    heard = int(found[1, :, 1].sum())
    return {
        "turns": len(turns),
        "mean_reply_s": round(plain_s, 2),
        "with_speculation_s": round(early_s, 2),
        "withdrawn_replies_heard": heard,
        "target_met": plain_s - early_s >= 0.25 and not heard,
    }
