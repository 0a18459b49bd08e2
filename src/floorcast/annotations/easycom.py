"""Opportunity labels from EasyCom's target of speech, which people annotated.

Yes means that the speech that stopped (ENTRY) or overlaps (YIELD) was for the wearer or the group.
"""

from collections.abc import Iterable, Iterator

from floorcast.annotations.opportunities import moments, spans_in_question
from floorcast.annotations.table import NO, PERSON, UNSURE, YES, Annotation
from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError

AUTHOR, RULE = "EasyCom", "target-of-speech-v1"
GROUP_COLUMN = 0  # the others are participants' IDs


def easycom_annotations(recordings: Iterable[Recording]) -> Iterator[Annotation]:
    for recording in recordings:
        if "speech_targets" not in recording.arrays:
            raise FloorcastError(
                f"{recording.name} has no target of speech; it comes from `prepare easycom`"
            )
        found = list(moments(recording, None))
        for moment, spans in zip(found, spans_in_question(recording, found), strict=True):
            targets = recording.arrays["speech_targets"][spans]
            addressed = targets[:, [GROUP_COLUMN, *map(int, moment.wearer)]].any()
            label = YES if addressed else NO if spans else UNSURE
            yield Annotation(moment, label, PERSON, AUTHOR, RULE)
