"""Is this face speaking now? A small network on one track's last 1.6 s."""

import torch
from torch import nn

from floorcast.frontend.media_rows import PICTURES_PER_ROW
from floorcast.studies.visible_speakers.tracking import CONTEXT_ROWS, MOTION_SHAPE
from floorcast.studies.visible_speakers.voice_cues import BANDS

WINDOW_ROWS = CONTEXT_ROWS + 1
LIPS, WIDTH = 16, 24
NEWEST, BEAM_ROWS = 5, 3  # pictures that bypass the convolutions; rows of direction
PLACES, BEAMS = 16, 2  # points across the picture, and what is learned of the array at each
USUAL_MOTION = (0.1, 0.1, 0.05)


class SpeakerNet(nn.Module):
    usual_motion: torch.Tensor

    def __init__(self, direction_width: int) -> None:
        super().__init__()
        self.direction_scale = 2 / direction_width**0.5  # or noise swamps what is learned
        self.register_buffer("usual_motion", torch.tensor(USUAL_MOTION)[:, None, None])
        self.lips = nn.Conv2d(2 * MOTION_SHAPE[0], LIPS, 4, stride=2)
        self.norm = nn.BatchNorm1d(LIPS)
        self.synchrony = nn.Conv1d(LIPS + BANDS + 1, 2 * WIDTH, 4, stride=2)
        self.rhythm = nn.Conv1d(WIDTH, WIDTH, 3, stride=2)
        evidence = CONTEXT_ROWS * WIDTH + NEWEST * (LIPS + BANDS + 1)
        self.weigh = nn.Sequential(nn.Dropout(0.1), nn.Linear(evidence, 2 * WIDTH), nn.ReLU())
        self.one_channel = nn.Linear(2 * WIDTH, PICTURES_PER_ROW)
        self.steering = nn.Linear(direction_width, (PLACES + 1) * BEAMS, bias=False)
        nn.init.zeros_(self.steering.weight)
        self.array = nn.Sequential(
            nn.Linear(2 * WIDTH + BEAM_ROWS * PICTURES_PER_ROW * 2 * BEAMS, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, PICTURES_PER_ROW),
        )

    def forward(
        self,
        motion: torch.Tensor,
        age: torch.Tensor,
        place: torch.Tensor,
        loudness: torch.Tensor,
        direction: torch.Tensor,
    ) -> torch.Tensor:
        """Inputs are [tracks, CONTEXT_ROWS + T, ...]. Gives logits [tracks, T, 2, 4]: without
        and with the array, at each of a row's pictures. The last of those is the cutoff.
        """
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
        both = (both * own).flatten(1, 2)
        values, gates = self.synchrony(both.transpose(1, 2)).chunk(2, 1)
        rhythm = self.rhythm(values * gates.sigmoid()).relu()
        hidden = self.weigh(torch.cat([rhythm.flatten(1), both[:, -NEWEST:].flatten(1)], dim=1))
        beams = (_windows(self._beams(place, direction)) * own)[:, -BEAM_ROWS:]
        plain = self.one_channel(hidden)
        steered = plain + self.array(torch.cat([hidden, beams.flatten(1)], dim=1))
        return torch.stack([plain, steered], dim=1).reshape(age.shape[0], -1, 2, PICTURES_PER_ROW)

    def _beams(self, place: torch.Tensor, direction: torch.Tensor) -> torch.Tensor:
        """Each picture's sound from the face's direction, and from fixed ones."""
        beams = self.steering(direction * self.direction_scale).unflatten(-1, (BEAMS, PLACES + 1))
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
    # A third get a sign for each picture, lest one talker's gestures be learned by heart.
    signs = torch.randn(*motion.shape[:3], 1, 1, 1, device=device).sign()
    signs = torch.where(torch.rand_like(gain[:, :, :, :1]) < 1 / 3, signs, 1)
    return moved.view_as(motion) * gain * signs
