"""The voices and noises that the bundled model never trained on."""

import zlib


def is_held_out_voice(speaker: str) -> bool:
    return zlib.crc32(speaker.encode()) % 10 == 0


def is_held_out_noise(clip: str) -> bool:
    """ESC's fourth fold, which shares no source recording with the others."""
    return clip.startswith("4-")
