"""Join anonymous tracks to a corpus's people, to train and score the visible-speaker estimator."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from floorcast.corpora.recording import Recording
from floorcast.frontend.media_rows import PICTURE_MS, PICTURES_PER_ROW
from floorcast.metrics.dense import average_precision
from floorcast.store.arrays import Arrays
from floorcast.studies.visible_speakers.estimator import Estimator
from floorcast.timeline.rows import covered

SHIFT_ROWS = 5
LEAST_OVERLAP = 0.25  # intersection over union; detectors and corpora frame a face differently


class FaceLabels:
    def __init__(self, recording: Recording, faces: Arrays) -> None:
        given = recording.arrays["face_boxes"][PICTURES_PER_ROW - 1 :: PICTURES_PER_ROW]
        self._tracked = faces["visible"]  # [T, slots]
        self._present = np.isfinite(given).all(axis=-1)  # [T, people]
        self._speaks = np.zeros((*self._present.shape, PICTURES_PER_ROW), bool)
        for index, person in enumerate(recording.arrays["box_ids"]):
            spans = (span for span in recording.speech or [] if span.speaker == str(person))
            speaks = covered(spans, recording.rows * PICTURES_PER_ROW, PICTURE_MS)
            self._speaks[:, index] = speaks.reshape(-1, PICTURES_PER_ROW)
        overlap = _overlap(faces["boxes"].astype(np.float32), np.nan_to_num(given))
        best = overlap.max(axis=2, keepdims=True, initial=LEAST_OVERLAP)
        self._same = overlap == best  # [T, slots, people]

    @property
    def speaking(self) -> np.ndarray:
        """[T, slots, 4], at each picture. A track that is nobody's face never speaks."""
        return (self._same[..., None] & self._speaks[:, None]).any(axis=2)

    @property
    def found(self) -> np.ndarray:
        """For each visible face, whether it has a track."""
        return self._same.any(axis=1)[self._present]

    def judged(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Truth and score for each visible face, 0 if it was missed, and for each false track."""
        scores = (estimates[..., None] * self._same).max(axis=1)[self._present]
        false = estimates[self._tracked & ~self._same.any(axis=2)]
        truth = np.concatenate([self._speaks[self._present, -1], np.zeros(len(false), bool)])
        return truth, np.concatenate([scores, false])


def _overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = first[:, :, None], second[:, None]
    low, high = np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]
    shared = np.clip(high - low, 0, None).prod(axis=-1)
    areas = sum((box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (first, second))
    return shared / (areas - shared + 1e-9)


def speaking_figures(
    estimator: Estimator, sessions: Iterable[tuple[Recording, Arrays, Arrays | None]]
) -> dict[str, tuple[float, int]]:
    """Each figure in percent, with its count. A session comes with its `faces` and `direction`."""
    judged, found = defaultdict(list), []
    for recording, faces, array in sessions:
        labels, fold = FaceLabels(recording, faces), estimator.about.folds.get(recording.name)
        trials = {
            "speaking_ap": (faces, None),
            "speaking_ap_sound_shifted": (faces | {"loudness": _late(faces["loudness"])}, None),
            "speaking_ap_faces_shifted": (faces | {"motion": _late(faces["motion"])}, None),
        } | ({"speaking_ap_array": (faces, array)} if array else {})
        for metric, (seen, heard) in trials.items():
            judged[metric].append(labels.judged(estimator.speaking(seen, heard, fold, {})))
        found.append(labels.found)
    figures = {}
    for metric, parts in judged.items():
        truth, scores = map(np.concatenate, zip(*parts, strict=True))
        figures[metric] = (100 * average_precision(truth, scores), len(truth))
    for metric, flags in [("speaking_share", truth), ("faces_found", np.concatenate(found))]:
        figures[metric] = (100 * flags.mean() if len(flags) else np.nan, len(flags))
    return figures


def _late(rows: np.ndarray) -> np.ndarray:
    return np.roll(rows, SHIFT_ROWS, axis=0)
