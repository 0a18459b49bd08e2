"""From a session's transcripts to its rows, under a rule that the user can choose."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from floorcast.settings import Settings
from floorcast.studies.easycom.clips import SourceClip
from floorcast.studies.easycom.sessions import FRAME_MS, FRAMES_PER_ROW, WEARER_ID
from floorcast.studies.easycom.utterances import Utterance
from floorcast.timeline.rows import OTHERS, WEARER, Span, first_row_at

MAX_OFFSET = 8
LENGTH_SLACK_ROWS = 5


class LabelRule(Settings):
    """By default an utterance covers its clip's row t if Start_Frame <= 4 (t + 1) < End_Frame."""

    gaps: Literal["closed", "kept"] = Field(
        "closed", description="Whether redacted minutes have rows: closed or kept."
    )
    length: Literal["frames", "released"] = Field(
        "frames", description="A session's length: frames, or released (a second apart at most)."
    )
    overlap: Literal["wearer", "others", "first", "last"] = Field(
        "wearer", description="Who wins an overlap: wearer, others, or the first or last listed."
    )
    end_frame: Literal["excluded", "included"] = Field(
        "excluded", description="Whether End_Frame is speech: excluded or included."
    )
    clip_ends: Literal["cut", "open"] = Field(
        "cut", description="Whether an utterance may reach into the next clip: cut or open."
    )
    offset: int = Field(
        0, ge=-MAX_OFFSET, le=MAX_OFFSET, description="Frames added to every transcript time."
    )

    @property
    def changes(self) -> list[str]:
        """How it differs from the default, as command-line options."""
        changed = self.model_dump(include=set(LabelRule.model_fields), exclude_defaults=True)
        return [f"--{key.replace('_', '-')}={value}" for key, value in changed.items()]


class Spoken(NamedTuple):
    span: Span
    utterance: Utterance
    end_ms: int  # as the transcript has it, whatever the rule


@dataclass(frozen=True)
class Transcript:
    """One session's clips, and each one's utterances."""

    clips: list[SourceClip]
    utterances: list[list[Utterance]]

    def first_frames(self, rule: LabelRule) -> list[int]:
        """Where each clip starts on the session's timeline. All but the last are of one length."""
        places = (
            [clip.minute for clip in self.clips] if rule.gaps == "kept" else range(len(self.clips))
        )
        return [place * self.clips[0].frames for place in places]

    def rows(self, rule: LabelRule) -> int:
        return (self.first_frames(rule)[-1] + self.clips[-1].frames) // FRAMES_PER_ROW

    def spoken(self, rule: LabelRule) -> list[Spoken]:
        """In the files' order. Frame f is the instant 50 f ms, so frame 4 is row 0's cutoff."""
        found = []
        starts = self.first_frames(rule)
        for clip, first, utterances in zip(self.clips, starts, self.utterances, strict=True):
            for utterance in utterances:
                start = utterance.start + rule.offset
                end = utterance.end + rule.offset + (rule.end_frame == "included")
                if rule.clip_ends == "cut":
                    start = max(start, 1)
                    end = end if clip is self.clips[-1] else min(end, clip.frames + 1)
                start, end = max(first + start, 0), first + end
                if start < end:
                    span = Span(str(utterance.speaker), start * FRAME_MS, end * FRAME_MS)
                    found.append(Spoken(span, utterance, (first + utterance.end) * FRAME_MS))
        return found

    def classes(self, rule: LabelRule, rows: int) -> np.ndarray:
        """[rows] dense targets."""
        painted = [
            (WEARER if utterance.speaker == WEARER_ID else OTHERS, span)
            for span, utterance, _ in self.spoken(rule)
        ]
        if rule.overlap == "first":
            painted.reverse()
        elif rule.overlap != "last":
            winner = WEARER if rule.overlap == "wearer" else OTHERS
            painted.sort(key=lambda item: item[0] == winner)
        classes = np.zeros(rows, np.int8)
        for label, span in painted:
            classes[first_row_at(span.start_ms) : first_row_at(span.end_ms)] = label
        return classes
