"""The largest input accepted. Each limit is checked before memory is spent on the input."""

from floorcast.errors import FloorcastError

MAX_HOURS = 48
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_PICTURE_SIDE = 8192


def check_duration(seconds: float, what: object) -> None:
    if seconds > MAX_HOURS * 3600:
        raise FloorcastError(f"{what}: {seconds:g} s is past the limit of {MAX_HOURS} hours")


def check_sound(rate: int, channels: int, what: object) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise FloorcastError(f"{what}: the sample rate {rate} is not {MIN_RATE} to {MAX_RATE} Hz")
    if channels > MAX_CHANNELS:
        raise FloorcastError(f"{what}: {channels} channels is past the limit of {MAX_CHANNELS}")


def check_picture(width: int, height: int, what: object) -> None:
    if max(width, height) > MAX_PICTURE_SIDE:
        raise FloorcastError(
            f"{what}: {width} x {height} is past the limit of {MAX_PICTURE_SIDE} pixels a side"
        )
