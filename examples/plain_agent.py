"""A stream and a policy, with the bundled sample call in place of a transport."""

import floorcast
from floorcast.cli.demo import SAMPLE
from floorcast.frontend.media_rows import load_sound

CHUNK = 320  # 20 ms

caller, agent = load_sound(SAMPLE.with_suffix(".opus"))
stream, policy = floorcast.load().stream(sample_rate=16_000), floorcast.Policy("balanced")
for start in range(0, len(caller), CHUNK):
    rows = stream.push(others=caller[start : start + CHUNK], wearer=agent[start : start + CHUNK])
    for decision in policy.decide(rows) + policy.decide_now(stream):
        if decision.action != "hold":
            print(f"{decision.time_s:4.1f} s  {decision.action}  {decision.probability:.0%}")
