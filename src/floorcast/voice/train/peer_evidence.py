"""What a caller's recogniser and Smart Turn say at a call's pauses, and a model's rows there."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from floorcast.formats.files import read_json, write_json
from floorcast.frontend.resample import RATE, ROW_SAMPLES
from floorcast.runtime.model import Model
from floorcast.settings import digest
from floorcast.timeline.forecast import Forecast
from floorcast.voice.peers import SmartTurn
from floorcast.voice.train.pauses import Side

RECOGNISER, HEARD_S = "openai/whisper-base", 8


def peer_evidence(side: Side, cache: Path) -> tuple[list[str], list[float]]:
    """Whisper's transcript of the turn so far, and Smart Turn's score. Both are model-made."""
    path = cache / f"{digest([side.call, [pause.at for pause in side.pauses]])}.json"
    if not path.exists():
        smart_turn, turns = SmartTurn(), [pause.turn[-HEARD_S * RATE :] for pause in side.pauses]
        write_json(path, [list(map(_transcribe, turns)), list(map(smart_turn.complete, turns))])
    texts, scores = read_json(path)
    return texts, scores


@functools.cache
def _recogniser() -> tuple[Any, Any]:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor
    from transformers.utils import logging

    from floorcast.features._pretrained import load_pretrained, load_weights
    from floorcast.models.devices import has_bfloat16

    logging.set_verbosity_error()
    dtype = torch.bfloat16 if has_bfloat16(torch.device("cpu")) else torch.float32
    model = load_weights(WhisperForConditionalGeneration, RECOGNISER, dtype)
    return load_pretrained(WhisperProcessor, RECOGNISER), model


def _transcribe(sound: np.ndarray) -> str:
    processor, model = _recogniser()
    features = processor(sound, sampling_rate=RATE, return_tensors="pt").input_features
    tokens = model.generate(features.to(model.dtype), language="en", max_new_tokens=48)
    return processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


def at_pauses(
    model: Model, side: Side, texts: Sequence[str] = (), scores: Sequence[float] = ()
) -> Forecast:
    """Each pause's row. A pause's text replaces the one before within a turn, as interims do."""
    stream, position, rows = model.stream(), 0, []
    for at, pause in enumerate(side.pauses):
        start, end = pause.row * ROW_SAMPLES, (pause.row + 1) * ROW_SAMPLES
        stream.push(side.speaker[position:start], side.other[position:start])
        if texts:
            stream.push_words(texts[at], final=pause.other_next)
        if scores:
            stream.push_turn_score(scores[at])
        rows.append(stream.push(side.speaker[start:end], side.other[start:end]))
        position = end
    return Forecast.join(rows)
