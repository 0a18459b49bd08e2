"""Join each picture's faces into anonymous tracks, from the past alone."""

from dataclasses import dataclass

from floorcast.studies.visible_speakers.tracking.views import Face

SLOTS = 6
REACH = 0.8  # how far a face may be from where it was last seen, in faces
KEPT_PICTURES = 10  # a face that is away for longer comes back as a new track


@dataclass
class Track:
    face: Face  # where it was last seen
    first: int  # the pictures in which it was first and last seen
    last: int


class Tracker:
    """A track keeps its slot. With no slot free, a further face waits for one."""

    def __init__(self) -> None:
        self.slots: dict[int, Track] = {}

    def update(self, index: int, faces: list[Face]) -> dict[int, int]:
        """Take picture `index`'s faces, the most wanted first. Gives each seen slot's face."""
        self.slots = {s: t for s, t in self.slots.items() if index - t.last <= KEPT_PICTURES}
        pairs = sorted(
            (track.face.distance(face), slot, which)
            for slot, track in self.slots.items()
            for which, face in enumerate(faces)
        )
        seen: dict[int, int] = {}
        for distance, slot, which in pairs:
            if distance < REACH and slot not in seen and which not in seen.values():
                seen[slot] = which
                self.slots[slot] = Track(faces[which], self.slots[slot].first, index)
        free = sorted(set(range(SLOTS)) - set(seen), key=lambda slot: (slot in self.slots, slot))
        new = [which for which in range(len(faces)) if which not in seen.values()]
        for slot, which in zip(free, new, strict=False):
            seen[slot] = which
            self.slots[slot] = Track(faces[which], index, index)
        return seen
