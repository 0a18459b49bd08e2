"""Is this face speaking now? A small network on one track's last 1.6 s."""

import torch
from torch import nn

from floorcast.frontend.faces import CONTEXT_ROWS, MOTION_SHAPE
from floorcast.frontend.voice_cues import BANDS

WINDOW_ROWS = CONTEXT_ROWS + 1
LIPS, WIDTH = 16, 24
PLACES, BEAMS = 16, 2  # points across the picture, and what is learned of the array at each
USUAL_MOTION = (0.1, 0.1, 0.05)


class SpeakerNet(nn.Module):
    usual_motion: torch.Tensor

    def __init__(self, direction_width: int) -> None:
        super().__init__()
        self.register_buffer("usual_motion", torch.tensor(USUAL_MOTION)[:, None, None])
        self.lips = nn.Conv2d(2 * MOTION_SHAPE[0], LIPS, 4, stride=2)
        self.norm = nn.BatchNorm1d(LIPS)
        self.synchrony = nn.Conv1d(LIPS + BANDS + 1, 2 * WIDTH, 4, stride=2)
        self.rhythm = nn.Conv1d(WIDTH, WIDTH, 3, stride=2)
        self.steering = nn.Linear(direction_width, (PLACES + 1) * BEAMS, bias=False)
        nn.init.zeros_(self.steering.weight)
        self.decide = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(CONTEXT_ROWS * WIDTH + WINDOW_ROWS * 4 * BEAMS, 2 * WIDTH),
            nn.ReLU(),
            nn.Linear(2 * WIDTH, 1),
        )

    def forward(
        self,
        motion: torch.Tensor,
        age: torch.Tensor,
        place: torch.Tensor,
        loudness: torch.Tensor,
        direction: torch.Tensor,
    ) -> torch.Tensor:
        """Inputs are [tracks, CONTEXT_ROWS + T, ...]. Gives [tracks, T] logits."""
        lags = torch.arange(CONTEXT_ROWS, -1, -1, device=age.device)
        own = (age[:, CONTEXT_ROWS:].reshape(-1, 1) > lags).to(motion.dtype)[..., None, None]
        scaled = motion.flatten(0, 2) / self.usual_motion
        scaled = scaled / (1 + scaled.abs()).sqrt()
        # The strongest response anywhere, since boxes differ in where they put the mouth.
        lips = self.lips(torch.cat([scaled, scaled.abs()], dim=1)).amax((2, 3))
        lips = self.norm(lips).reshape(*motion.shape[:3], LIPS)
        heard = _windows(loudness)
        level = (heard.mean(2, True) * own).sum(1, True) / own.sum(1, True).clamp(min=1)
        both = torch.cat([_windows(lips), 2 * (heard - level), torch.ones_like(heard[..., :1])], -1)
        values, gates = self.synchrony((both * own).flatten(1, 2).transpose(1, 2)).chunk(2, 1)
        beams = _windows(self._beams(place, direction)) * own
        rhythm = self.rhythm(values * gates.sigmoid()).relu()
        evidence = torch.cat([rhythm.flatten(1), beams.flatten(1)], dim=1)
        return self.decide(evidence).reshape(age.shape[0], -1)

    def _beams(self, place: torch.Tensor, direction: torch.Tensor) -> torch.Tensor:
        """Each half row's sound from the face's direction, and from fixed ones."""
        beams = self.steering(direction).unflatten(-1, (BEAMS, PLACES + 1))
        points = torch.arange(PLACES, device=place.device)
        nearness = (1 - (place[..., None] * (PLACES - 1) - points).abs()).clamp(min=0)
        at_face = (beams[..., 1:] * nearness[:, :, None, None]).sum(-1)
        return torch.cat([at_face, beams[..., 0]], dim=-1)


class FoldNets(nn.Module):
    """One network for each fold, which never sees that fold's sessions."""

    def __init__(self, folds: int, direction_width: int) -> None:
        super().__init__()
        self.nets = nn.ModuleList(SpeakerNet(direction_width) for _ in range(folds))

    def forward(self, **inputs: torch.Tensor) -> torch.Tensor:
        return torch.stack([net(**inputs) for net in self.nets], dim=-1)


def _windows(rows: torch.Tensor) -> torch.Tensor:
    """[B, CONTEXT_ROWS + T, ...] to [B * T, WINDOW_ROWS, ...]."""
    lagged = [rows[:, first : first - CONTEXT_ROWS or None] for first in range(WINDOW_ROWS)]
    return torch.stack(lagged, dim=2).flatten(0, 1)


def vary(motion: torch.Tensor) -> torch.Tensor:
    """Each track's motion as another face would give it: mirrored, moved, more or less lively."""
    tracks, device = len(motion), motion.device

    def draw(*shape: int) -> torch.Tensor:
        return torch.randn(tracks, 1, 1, *shape, device=device)

    side = MOTION_SHAPE[-1]
    cells = torch.arange(side, device=device) - (side - 1) / 2
    mirror, zoom = draw(1, 1).sign(), (0.08 * draw(1, 1)).exp()
    down, across = (
        (1 - (cells[:, None] - (cells * zoom * way + 0.3 * draw(1, 1))).abs()).clamp(min=0)
        for way in (1, mirror)
    )
    warp = torch.einsum("tyv,txu->tyxvu", down[:, 0, 0], across[:, 0, 0])
    moved = motion.reshape(tracks, -1, side**2) @ warp.reshape(tracks, side**2, side**2)
    gain = (0.25 + 0.3 * draw(1, 1, 1) + 0.15 * draw(3, 1, 1)).exp()
    gain[:, :, :, 0] *= mirror
    # A sign for each picture keeps the network from learning one talker's gestures by heart.
    signs = torch.randn(*motion.shape[:3], 1, 1, 1, device=device).sign()
    return moved.view_as(motion) * gain * signs
