"""Speak sentences of AMI's training meetings, whole or broken off, into a folder of WAV files.

    python -m floorcast.voice.train.synthesis.speak_ami DATA OUT

File names end in `-whole` or `-broken`. Read speech has no fillers, questions or backchannels;
this supplies them.
"""

import csv
import random
import sys
import wave
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from floorcast.voice.train.synthesis.piper import RATE, load_voice, speak

SENTENCES = {"ljspeech": 1500, "john": 1500, "cori": 450}
BREAKS = [",", ",", ",", ", um,", ", uh,", ", and,", ""]


def sentences(data: Path) -> Iterator[list[str]]:
    with (data / "ami/splits.csv").open() as table:
        train = {row["meeting"] for row in csv.DictReader(table) if row["split"] == "train"}
    with zipfile.ZipFile(data / "ami/ami_manual.zip") as archive:
        for name in sorted(archive.namelist()):
            if name.startswith("words/") and Path(name).name.split(".")[0] in train:
                words: list[str] = []
                for word in ElementTree.fromstring(archive.read(name)).iter("w"):
                    text = word.text or ""
                    if word.get("punc") and words:
                        words[-1] += text
                    else:
                        words.append(text.replace("_", " "))
                    if text in ".?":
                        yield words
                        words = []


def main(data: Path, out: Path) -> None:
    rng = random.Random(0)
    usable = [words for words in sentences(data) if len(words) <= 14 and words[0][:1].isalpha()]
    short = [words for words in usable if len(words) <= 2]
    long = [words for words in usable if len(words) > 2]
    for name, count in SENTENCES.items():
        voice = load_voice(name)
        (out / name).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            words = rng.choice(short if rng.random() < 0.15 else long)
            text, ending = " ".join(words), "whole"
            if len(words) > 2 and rng.random() < 0.5:
                start = " ".join(words[: rng.randrange(2, len(words))])
                text, ending = start.rstrip(",") + rng.choice(BREAKS), "broken"
            samples = speak(voice, text, rng.uniform(0.85, 1.2))
            with wave.open(str(out / name / f"{index:04}-{ending}.wav"), "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                file.writeframes((samples * 32767).astype("<i2").tobytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
