import itertools
from fractions import Fraction

import av
import numpy as np
import pytest

from floorcast import FloorcastError
from floorcast.formats.media import probe, write_sound
from floorcast.frontend.media_rows import slotted_pictures


def phone_video(path, times_ms, degrees):
    """64 x 32 as stored. The left half is white, and the right is as bright as the frame's time."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, width=64, height=32)
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(degrees)
        for time_ms in times_ms:
            pixels = np.full((32, 64, 3), time_ms // 2, np.uint8)
            pixels[:, :32] = 255
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize(("degrees", "white_row"), [(90, -1), (-90, 0)])
def test_a_rotated_video_is_turned_upright(tmp_path, degrees, white_row):
    picture = next(slotted_pictures(phone_video(tmp_path / "a.mp4", [0, 100], degrees)))
    assert picture.size == (32, 64)
    for pixels in (picture.rgb(), picture.rgb((16, 32))):
        assert pixels.shape[0] == 2 * pixels.shape[1]
        assert pixels[white_row].min() > 240
        assert pixels[-1 - white_row].max() < 15


def test_a_variable_frame_rate_shows_the_newest_past_frame(tmp_path):
    slots = slotted_pictures(phone_video(tmp_path / "a.mp4", [0, 30, 60, 200, 240, 400], 0))
    shown_ms = [2 * picture.rgb()[:, 48:].mean() for picture in itertools.islice(slots, 10)]
    np.testing.assert_allclose(shown_ms, [30, 60, 60, 60, 240, 240, 240, 240, 400, 400], atol=10)


def test_a_rate_past_the_limit_is_refused(tmp_path):
    write_sound(tmp_path / "a.wav", np.zeros((1, 1000)), 768_000, "pcm_s16le")
    with pytest.raises(FloorcastError, match="sample rate 768000"):
        probe(tmp_path / "a.wav")
