"""The view from the glasses. The wearer looks around with no regard to who is speaking."""

from collections.abc import Iterator, Sequence

import numpy as np

from floorcast.corpora.render.acting import Performance
from floorcast.corpora.render.options import FPS
from floorcast.corpora.render.takes import ASPECT

FIELD_OF_VIEW = 100  # degrees; a column's angle is in proportion to its distance from the centre
SEAT_ANGLES = {3: -44, 4: -22, 5: 0, 6: 22, 7: 44}  # by participant ID; right is positive
MAX_TURN = 120
PORTRAIT_HEIGHT = (0.38, 0.48)  # as shares of the picture's


class Camera:
    """Where each guest is at each frame. Arrays are [guests, frames]."""

    def __init__(
        self,
        seats: Sequence[int],
        speaking: np.ndarray,
        height: int,
        out_of_view: float,
        rng: np.random.Generator,
    ) -> None:
        guests, frames = speaking.shape
        self.height, self.width = height, height * 16 // 9
        self.pixels_per_degree = self.width / FIELD_OF_VIEW
        sway = np.stack([_wander(frames, FPS, rng) for _ in range(2 * guests)])
        placed = np.array([SEAT_ANGLES[seat] for seat in seats])[:, None] + 0.6 * sway[:guests]
        self.yaw = _look_around(placed, speaking, out_of_view, rng)
        self.angles = placed - self.yaw
        self.visible = np.abs(self.angles) < FIELD_OF_VIEW / 2
        self.heights = np.rint(rng.uniform(*PORTRAIT_HEIGHT, guests) * height).astype(int)
        self.widths = np.array([round(size * ASPECT) for size in self.heights.tolist()])
        centres = self.width / 2 + self.angles * self.pixels_per_degree
        self.left = np.rint(centres - self.widths[:, None] / 2).astype(int)
        nod = 0.02 * _wander(frames, FPS, rng) + 0.006 * sway[guests:]
        self.top = np.rint((rng.uniform(0.2, 0.32, (guests, 1)) + nod) * height).astype(int)

    def boxes(self, part: Sequence[float], frames: range, rng: np.random.Generator) -> np.ndarray:
        """[guests, frames, 4] pixels of that part of each portrait, a little off as if detected."""
        sizes = np.stack([self.widths, self.heights] * 2, axis=-1)[:, None]
        corners = np.stack([self.left[:, frames], self.top[:, frames]] * 2, axis=-1)
        boxes = corners + sizes * (part + rng.normal(0, 0.006, corners.shape))
        return np.rint(boxes).clip(0, [self.width - 1, self.height - 1] * 2).astype(int)


class Film:
    """Draws the video's frames, with the banner on their left."""

    def __init__(
        self, camera: Camera, guests: Sequence[Performance], banner: int, rng: np.random.Generator
    ) -> None:
        self.camera, self.guests = camera, guests
        self._walls = _walls(camera, rng)
        self._looks = [(rng.choice([-1, 1]), _tones(rng)) for _ in guests]
        self._footage: dict[tuple[int, int], np.ndarray] = {}
        self.banner = np.full((camera.height, banner, 3), 255, np.uint8)
        side = min(banner, camera.height // len(guests))
        for guest in range(len(guests)):
            photo = self.portrait(guest, 0)
            rows, columns = (np.arange(side) * size // side for size in photo.shape[:2])
            self.banner[guest * side : (guest + 1) * side, :side] = photo[rows][:, columns]

    def portrait(self, guest: int, frame: int) -> np.ndarray:
        performance = self.guests[guest]
        key = (guest, performance.take[frame])
        if key not in self._footage:
            mirror, tones = self._looks[guest]
            pictures = performance.takes[key[1]].pictures(int(self.camera.heights[guest]))
            self._footage[key] = tones[pictures[:, :, ::mirror]]
        return performance.picture(self._footage[key], frame)

    def frames(self, frames: range) -> Iterator[np.ndarray]:
        camera, banner = self.camera, self.banner.shape[1]
        for frame in frames:
            start = round((camera.yaw[frame] + MAX_TURN) * camera.pixels_per_degree)
            picture = np.hstack([self.banner, self._walls[:, start : start + camera.width]])
            for guest, (left, top) in enumerate(
                zip(camera.left[:, frame], camera.top[:, frame], strict=True)
            ):
                first, past = max(0, left), min(camera.width, left + camera.widths[guest])
                if first < past:
                    seen = self.portrait(guest, frame)[:, first - left : past - left]
                    picture[top : top + len(seen), banner + first : banner + past] = seen
            yield picture


def _wander(frames: int, period: int, rng: np.random.Generator) -> np.ndarray:
    knots = rng.standard_normal(frames // period + 2).clip(-2.5, 2.5)
    return np.interp(np.arange(frames) / period, np.arange(len(knots)), knots)


def _look_around(
    angles: np.ndarray, speaking: np.ndarray, out_of_view: float, rng: np.random.Generator
) -> np.ndarray:
    """Random glances, scaled by one factor so that this share of speech is out of view."""
    frames = speaking.shape[1]
    holds = rng.integers(FPS, 4 * FPS, frames // FPS + 2)
    gaze = np.repeat(rng.standard_normal(len(holds)), holds)
    turning = np.hanning(FPS) / np.hanning(FPS).sum()
    path = np.convolve(gaze, turning, "valid")[:frames] + 0.04 * _wander(frames, FPS // 2, rng)
    guest, frame = np.nonzero(speaking)

    def miss(scale: float) -> float:
        hidden = np.abs(angles[guest, frame] - scale * path[frame]) >= FIELD_OF_VIEW / 2
        return abs(hidden.sum() - out_of_view * len(hidden))

    return (min(np.arange(0, 100, 0.5), key=miss) * path).clip(-MAX_TURN, MAX_TURN)


def _walls(camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """Everything that the camera can turn to: panels of dull colours above a table."""
    width = round(2 * MAX_TURN * camera.pixels_per_degree) + camera.width
    panels = rng.integers(70, 170, (6, 40, 1)) + rng.integers(-15, 15, (6, 40, 3))
    panels[-1] = (90, 65, 45)
    rows, columns = np.arange(camera.height) * 6 // camera.height, np.arange(width) * 40 // width
    return np.ascontiguousarray(panels.astype(np.uint8)[rows][:, columns])


def _tones(rng: np.random.Generator) -> np.ndarray:
    """One seat's lighting, as a table from byte to byte."""
    curve = np.linspace(0, 1, 256) ** rng.uniform(0.8, 1.25) * rng.uniform(0.8, 1)
    return np.rint(255 * curve).astype(np.uint8)
