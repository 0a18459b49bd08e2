"""Synthesise the call that `floorcast demo` plays.

python -m floorcast.voice.train.synthesis.sample src/floorcast/voice/sample
"""

import sys
from pathlib import Path

import numpy as np

from floorcast.corpora.scenes.acoustics import convolve, delay, gain, room_response
from floorcast.corpora.scenes.noise import hiss
from floorcast.formats.files import write_text
from floorcast.formats.media import write_sound
from floorcast.voice.train.synthesis.piper import RATE, load_voice, speak

CALLER, AGENT = 0, 1
# Who speaks, how many seconds after the line before ends, and what.
SCRIPT = [
    (AGENT, 0.5, "Good evening, the Harbour Kitchen. How can I help?"),
    (CALLER, 0.5, "Hello, I'd like to book a table for, um,"),
    (CALLER, 0.7, "four people on Friday."),
    (
        AGENT,
        0.4,
        "Certainly. On Friday we have a table by the window at six, "
        "or one on the terrace at eight.",
    ),
    (CALLER, -2.4, "Okay."),
    (CALLER, 2.4, "Well,"),
    (CALLER, 0.6, "is the terrace heated?"),
    (AGENT, 0.4, "It is, and it has a lovely view of the boats, and on Fridays there is also,"),
    (CALLER, -0.9, "Sorry, that's fine, we'll take the terrace."),
    (AGENT, 0.4, "Eight o'clock it is. See you on Friday."),
    (CALLER, 0.4, "Thank you."),
]


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    voices = [load_voice("john"), load_voice("ljspeech")]
    sound, lines, end = np.zeros((2, 60 * RATE), np.float32), [], 0
    for channel, wait_s, text in SCRIPT:
        speech = speak(voices[channel], text, 0.95)
        loud = np.flatnonzero(np.abs(speech) > 0.01)
        speech, start = speech[loud[0] : loud[-1]], end + int(wait_s * RATE)
        end = start + len(speech)
        sound[channel, start:end] += speech
        words = text.split()  # their times are spread by length, as the synthesiser gives none
        shares = np.cumsum([0, *(len(word) + 2 for word in words)])
        times = (start + len(speech) * shares / shares[-1]) / RATE
        for word, first, past in zip(words, times, times[1:], strict=False):
            lines.append(f"booking ch{channel} {first:.2f} {past - first:.2f} {word}\n")
    sound = sound[:, : end + RATE]
    sound[CALLER] += delay(sound[AGENT], RATE // 8) * gain(-22)
    sound[CALLER] = convolve(sound[CALLER], room_response(rng, 0.3, 15))
    sound[CALLER] += hiss(sound.shape[1], rng) * gain(-58)
    folder.mkdir(parents=True, exist_ok=True)
    write_sound(folder / "booking.opus", sound, RATE, "libopus", b="48000", mapping_family="255")
    write_text(folder / "booking.ctm", "".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
