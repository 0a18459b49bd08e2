import numpy as np
import pytest
import torch

from floorcast.features.video_language import Extractor, VideoLanguageOptions
from floorcast.formats.media import Picture
from floorcast.frontend.media_rows import MediaRows

pytestmark = pytest.mark.hub
PIXELS = (
    np.random.default_rng(0)
    .integers(256, size=(7, 6, 8, 3), dtype=np.uint8)
    .repeat(20, 1)
    .repeat(20, 2)
)


@pytest.fixture(scope="module")
def extractor():
    return Extractor(VideoLanguageOptions(window_s=0.8, hop=2, layers=3), "cpu")


def states(extractor, blocks, pixels=PIXELS):
    state, parts = extractor.new_state(), []
    for rows in blocks:
        pictures = [Picture.from_rgb(pixels[row]) for row in rows for _ in range(4)]
        parts.append(
            extractor.step(MediaRows(rows[0], np.zeros((1, 3200 * len(rows))), pictures), state)
        )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def test_smolvlms_states_are_the_stock_models_and_are_causal(extractor):
    from transformers import AutoTokenizer

    found = states(extractor, [range(5)])
    assert (found["states"].shape, found["phase"].tolist()) == ((5, 3, 576), [1, 2, 1, 2, 1])
    picture = "<fake_token_around_image><global-img>" + "<image>" * 64
    text = f"<|im_start|>User: Who will speak next?{picture}<fake_token_around_image>{picture}"
    ids = AutoTokenizer.from_pretrained(extractor.options.model)(
        text, return_tensors="pt"
    ).input_ids
    given = extractor.processor([[PIXELS[2], PIXELS[4]]], return_tensors="pt")
    with torch.no_grad():
        stock = extractor.model(ids, **given, output_hidden_states=True).hidden_states[-3:]
    np.testing.assert_allclose(
        found["states"][4], [own[0, -1] for own in stock], atol=0.02, rtol=1e-3
    )
    changed = states(extractor, [range(1), range(1, 4)], np.concatenate([PIXELS[:2], PIXELS[4:]]))
    assert np.array_equal(changed["states"][:2], found["states"][:2])
    assert not np.allclose(changed["states"][2], found["states"][2], atol=0.02)
