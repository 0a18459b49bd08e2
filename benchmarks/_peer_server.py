"""floorcast's server with Silero and Smart Turn in the model's place, as Pipecat would run them.

python -m benchmarks._peer_server
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import floorcast
from floorcast.agents.server.access import Access, Limits
from floorcast.agents.server.app import Server, serve
from floorcast.agents.server.session import Session
from floorcast.frontend.resample import RATE, RowResampler
from floorcast.runtime.policy import Decision
from floorcast.timeline.rows import ROW_S
from floorcast.voice.peers import SmartTurn, pipecat_session

HOP, CONTEXT, LINE_RATE = 256, 32, 8000  # Silero's, at a telephone's rate
SWITCH_FRAMES = 6  # about 0.2 s, to start and to stop


class PeerStream:
    def __init__(self) -> None:
        self.feed = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(LINE_RATE)}
        self.waiting, self.past = np.zeros(CONTEXT, np.float32), np.zeros(8 * RATE, np.float32)
        self.resampler, self.speaking, self.against = RowResampler(LINE_RATE), False, 0


class Peers:
    first_person = False

    def __init__(self) -> None:
        self.silero, self.smart_turn = pipecat_session("vad/data/silero_vad.onnx"), SmartTurn()

    def push(
        self, streams: Sequence[PeerStream], others: Sequence[np.ndarray], _: Any
    ) -> list[str]:
        return list(map(self._action, streams, others))

    def _action(self, stream: PeerStream, sound: np.ndarray) -> str:
        row, action = stream.resampler.push(sound[None])[0], "hold"
        stream.past = np.concatenate([stream.past[len(row) :], row])
        stream.waiting = np.concatenate([stream.waiting, sound])
        while len(stream.waiting) >= CONTEXT + HOP:
            feed = stream.feed | {"input": stream.waiting[None, : CONTEXT + HOP]}
            score, stream.feed["state"] = self.silero.run(None, feed)
            stream.waiting = stream.waiting[HOP:]
            stream.against = stream.against + 1 if (score.item() > 0.7) != stream.speaking else 0
            if stream.against == SWITCH_FRAMES:
                stream.speaking, stream.against = not stream.speaking, 0
                if not stream.speaking and self.smart_turn.complete(stream.past) > 0.5:
                    action = "enter"
        return action


class PeerSession(Session):
    bundled = floorcast.load()  # only to read the query as the server does

    def __init__(self, model: Any, query: Mapping[str, str]) -> None:
        super().__init__(self.bundled, query)
        self.stream: Any = PeerStream()

    def decide(self, rows: Any) -> list[tuple[Decision, str]]:
        self._rows += 1
        decision = Decision(rows, round(self._rows * ROW_S, 1), 0, None, "")
        return [(decision, json.dumps(decision._asdict() | {"others_now": None}))]


if __name__ == "__main__":
    peers: Any = Peers()
    server = Server(peers, Access("127.0.0.1", None, ()), Limits(), PeerSession)
    serve(server, "127.0.0.1", 0, lambda address: print("Listening on", address, flush=True))
