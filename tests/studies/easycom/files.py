"""Plain readers and writers of EasyCom's and EgoSpeak's files, independent of floorcast's."""

import json
import wave

import numpy as np

NUMBERS = range(1, 13)
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00ff\nsize 123456\n"


def clip_files(corpus, folder, number):
    return sorted((corpus / "Main" / folder / f"Session_{number}").iterdir())


def read_json(path):
    return json.loads(path.read_bytes().decode("latin-1"))


def frames_of(corpus, number):
    """Each clip's minute and frame count."""
    counts = []
    for path in clip_files(corpus, "Glasses_Microphone_Array_Audio", number):
        content = path.read_bytes()
        rate = int.from_bytes(content[24:28], "little")
        size = len(content) - content.index(b"data") - 8
        counts.append((int(path.name[:2]), size // 24 * 20 // rate))
    return counts


def write_wav(path, seconds, channels=6, rate=16_000):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 4, rate, 0, "NONE", ""))
        file.writeframes(bytes(round(seconds * rate) * channels * 4))


def speakers_by_row(corpus, number, offset=0, end_included=False, keep_gaps=False):
    """For each row, the IDs that speak, in the transcript's order."""
    rows, clips = [], frames_of(corpus, number)
    transcripts = clip_files(corpus, "Speech_Transcriptions", number)
    for (minute, frames), path in zip(clips, transcripts, strict=True):
        if keep_gaps:
            rows += [[]] * (minute * clips[0][1] // 4 - len(rows))
        utterances = read_json(path)
        for t in range(frames // 4):
            rows.append(
                [
                    u["Participant_ID"]
                    for u in utterances
                    if u["Start_Frame"] <= 4 * (t + 1) - offset < u["End_Frame"] + end_included
                ]
            )
    return rows


def wearer_wins(ids):
    return 1 if 2 in ids else 2 if ids else 0


def write_released(folder, classes, widths=(6, 10), seed=0):
    """EgoSpeak's layout, for each session's classes. The features hint at the next row's class."""
    rng = np.random.default_rng(seed)
    for number, labels in classes.items():
        arrays = {"target_perframe": np.eye(3)[labels]}
        for name, width in zip(["rgb_kinetics_resnet50", "audio_wav2vec2"], widths, strict=True):
            hint = np.arange(width) % 3 == np.roll(labels, -1)[:, None]
            arrays[name] = (rng.normal(size=hint.shape) + hint).astype(np.float32)
        for name, array in arrays.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            np.save(folder / name / f"Session_{number}.npy", array)
    return folder


def random_classes(rows, seed=0):
    rng = np.random.default_rng(seed)
    return {n: np.repeat(rng.integers(3, size=rows + n), 3)[: rows + n] for n in NUMBERS}
