import runpy
from pathlib import Path
from unittest import mock

import pytest

from floorcast import FloorcastError
from floorcast.integrations.livekit import FloorcastTurns


async def test_the_example_starts_floorcasts_session_in_its_room():
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "livekit_agent.py")
    with mock.patch.object(FloorcastTurns, "session", return_value=mock.AsyncMock()) as session:
        await example["answer"](mock.Mock(room="room"))
    assert session.return_value.start.await_args.kwargs == {"room": "room"}


def test_a_second_turn_detector_is_refused():
    with pytest.raises(FloorcastError, match="takes the place of"):
        FloorcastTurns().session(stt="any", turn_detection="vad")
