"""Have a language model label opportunities. Answers are saved as they come, so it resumes."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from tqdm import tqdm

from floorcast.annotations.answers import Ask, Asker, parse_answer, printable
from floorcast.annotations.opportunities import QUESTIONS, moments, transcript
from floorcast.annotations.people import add_beside_people, labelled_by_people
from floorcast.annotations.table import MODEL, UNPARSED, Annotation, Annotations, Moment
from floorcast.corpora.recording import Recording
from floorcast.errors import FloorcastError
from floorcast.settings import digest

PROMPT = """Here is part of a conversation. It may lack punctuation.

{transcript}

{question} Answer with one word: yes or no."""
SAVE_EVERY_S = 2


def prompt_name(prompt: str) -> str:
    return f"prompt-{digest([prompt, QUESTIONS])[:10]}"


def label_with_model(
    recordings: Iterable[Recording],
    output: Path,
    model: str,
    connect: Callable[[], Ask],
    *,
    prompt: str = PROMPT,
    mode: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    max_tokens: int | None = None,
) -> int:
    """Label what this model and prompt have not, and no person has. Returns how many."""
    if "{transcript}" not in prompt or "{question}" not in prompt:
        raise FloorcastError("a prompt must hold both {transcript} and {question}")
    spoken = {recording.name: recording for recording in recordings if recording.words}
    found = [moment for recording in spoken.values() for moment in moments(recording, mode)]
    if not found:
        raise FloorcastError("there is nothing to label: no recording has both words and windows")
    own = MODEL, model, prompt_name(prompt)
    history = Annotations(output).history if output.exists() else []
    answered = (row for row in history if row.label != UNPARSED or row.note)
    done = {row.moment for row in answered if row.claim[2:] == own}
    done |= labelled_by_people(history, spoken)
    waiting = [moment for moment in _sample(found, limit, seed) if moment not in done]
    if not waiting:
        return 0
    ask, save_at, added = Asker(connect(), max_tokens), time.monotonic(), 0
    unsaved: list[Annotation] = []
    try:
        for moment in tqdm(waiting, "labelling", leave=False, disable=None):
            answer = ask(_filled(prompt, spoken[moment.recording], moment))
            label = parse_answer(answer)
            note = (printable(answer) or "no text") if label == UNPARSED else ""
            unsaved.append(Annotation(moment, label, *own, note=note))
            if (began := time.monotonic()) >= save_at:
                added += add_beside_people(output, unsaved, spoken)
                unsaved, took = [], time.monotonic() - began
                save_at = began + max(SAVE_EVERY_S, 20 * took)  # a long table is saved less often
    finally:
        added += add_beside_people(output, unsaved, spoken)
    return added


def _filled(prompt: str, recording: Recording, moment: Moment) -> str:
    text = "\n".join(f"{speaker}: {said}" for speaker, said in transcript(recording, moment))
    return prompt.replace("{question}", QUESTIONS[moment.kind]).replace("{transcript}", text)


def _sample(found: list[Moment], limit: int | None, seed: int) -> list[Moment]:
    """The kinds take turns, and a higher limit only adds to the sample of a lower one."""
    if limit is None:
        return found
    shuffled = sorted(found, key=lambda moment: digest([seed, moment]))
    ranked = [
        (rank, moment)
        for kind in QUESTIONS
        for rank, moment in enumerate(moment for moment in shuffled if moment.kind == kind)
    ]
    return [moment for _, moment in sorted(ranked)[:limit]]
