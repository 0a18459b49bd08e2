"""floorcast as a Pipecat pipeline's turn-taking."""

from floorcast.integrations.pipecat.turns import FloorcastTurns

__all__ = ["FloorcastTurns"]
