"""floorcast as the turn-taking of a LiveKit Agents session."""

from floorcast.integrations.livekit.turns import FloorcastTurns

__all__ = ["FloorcastTurns"]
