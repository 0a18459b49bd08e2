import itertools
import json
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from floorcast.corpora.playback import play
from floorcast.corpora.recording import Clip, Corpus, Recording, View
from floorcast.errors import FloorcastError
from floorcast.formats.media import Picture, read_pictures, write_sound
from floorcast.frontend.media_rows import MediaRows
from floorcast.store.store import write_store
from floorcast.studies.omni.features import omni
from floorcast.studies.omni.features.omni import Extractor, OmniOptions
from floorcast.studies.omni.thinker.shared import SharedPrefix
from floorcast.training.extract import extract
from tests.states import clip
from tests.studies.omni.reference import Reference

SIZE = (140, 56)  # the video encoder's windows then differ in size
VIEWS = [View("wearer", "group", ("A",))]


def settings_for(folder, **changes):
    return {"model": str(folder), "width": SIZE[0], "height": SIZE[1], "batch": 2} | changes


def extractor_for(folder, **changes):
    return omni.Extractor(omni.OmniOptions(**settings_for(folder, **changes)), "cpu")


def store_of(folder, *recordings):
    return write_store(folder / "store", Corpus("made-up", list(recordings)))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Two clips that meet off the chunk grid, then a gap and a third."""
    folder = tmp_path_factory.mktemp("clips")
    clips = [
        clip(folder / f"{first}.mp4", first, n, banner=16)
        for first, n in [(0, 23), (23, 50), (73, 14)]
    ]
    return Recording("talk", "train", 87, VIEWS, [], stretch_starts=(0, 73), clips=clips)


@pytest.fixture(scope="module")
def extractor(thinker_folder):
    return extractor_for(thinker_folder)


def made_up_media(seed, rows=54):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(256, size=(4 * rows, 8, 8, 3), dtype=np.uint8)
    return rng.standard_normal((2, rows * 3200), np.float32) / 9, list(
        map(Picture.from_rgb, pixels)
    )


def stepped(extractor, sound, pictures, cuts=()):
    state, bounds = extractor.new_state(), [0, *sorted(cuts), sound.shape[1] // 3200]
    blocks = [
        extractor.step(MediaRows(a, sound[:, 3200 * a : 3200 * b], pictures[4 * a : 4 * b]), state)
        for a, b in itertools.pairwise(bounds)
    ]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


@pytest.mark.parametrize(("fps", "every"), [(2, 1), (0, 1), (1, 7), (4, 7)])
def test_states_equal_the_stock_forward_pass(thinker_folder, recording, tmp_path, cli, fps, every):
    store, reference = store_of(tmp_path, recording), Reference(thinker_folder)
    changes = settings_for(thinker_folder, **({"fps": fps} if fps else {"video": "false"}))
    cli(
        "extract",
        store.path,
        "omni",
        "--device=cpu",
        *(f"--set={k}={v}" for k, v in changes.items()),
    )
    arrays = store.arrays("omni", "talk")
    assert arrays["valid"].all()
    assert arrays["phase"].tolist() == [row % 10 + 1 for row in [*range(73), *range(14)]]
    for stretch in recording.stretches:
        sound = next(play(recording, stretch, "sound", False, 100)).sound.mean(axis=0)
        clips = [clip for clip in recording.clips if clip.first_row in stretch]
        pictures = [p for c in clips for _, p in read_pictures(Path(c.video), c.banner)]
        frames = [picture.rgb(SIZE) for picture in pictures[:: 20 // fps]] if fps else []
        for row in range(0, len(stretch), every):
            expected = reference.state(row, sound, frames, fps or 2)
            np.testing.assert_allclose(arrays["states"][stretch[row]], expected, rtol=0, atol=1e-4)


@settings(max_examples=8)
@given(st.sets(st.integers(1, 53), max_size=12) | st.just(range(1, 54)))
def test_how_media_are_cut_changes_nothing(extractor, cuts):
    whole, cut = (stepped(extractor, *made_up_media(0), bounds) for bounds in ((), cuts))
    np.testing.assert_allclose(cut["states"], whole["states"], rtol=0, atol=1e-4)
    assert np.array_equal(cut["phase"], whole["phase"])


@settings(max_examples=8)
@given(st.integers(1, 53))
def test_the_future_leaves_the_past_unchanged(extractor, row):
    (sound, pictures), (other_sound, other_pictures) = made_up_media(0), made_up_media(1)
    before = stepped(extractor, sound, pictures)["states"]
    sound[:, 3200 * row :], pictures[4 * row :] = (
        9 * other_sound[:, 3200 * row :],
        other_pictures[4 * row :],
    )
    after = stepped(extractor, sound, pictures)["states"]
    assert np.array_equal(before[:row], after[:row])
    assert np.abs(before[row] - after[row]).max() > 0.01


def test_a_frame_pair_enters_once_both_frames_are_past_and_leaves_with_its_chunk(extractor):
    sound, pictures = made_up_media(0)
    before = stepped(extractor, sound, pictures)["states"]
    pictures[20] = pictures[21]  # the frame at 1.0 s, whose partner is at 1.5 s
    changed = np.abs(stepped(extractor, sound, pictures)["states"] - before).max(axis=(1, 2)) > 0
    assert np.flatnonzero(changed).tolist() == list(range(7, 40))


def test_rows_that_see_no_picture_are_not_valid(extractor):
    sound, pictures = made_up_media(0)
    assert stepped(extractor, sound, [None] * 3 + pictures[3:])["valid"].all()
    arrays = stepped(extractor, sound, [None] * 11 + pictures[11:], cuts=[5])
    assert np.flatnonzero(~arrays["valid"]).tolist() == list(range(2, 40))


def test_a_variable_frame_rate_is_read_by_time(extractor, tmp_path):
    """Frames that no instant picks may come or go."""
    write_sound(tmp_path / "sound.wav", made_up_media(0, 20)[0], 16000, "pcm_f32le")
    states = []
    for times_ms in [
        range(0, 4000, 50),
        [0, 70, 500, 980, 1000, 1500, 2000, 2500, 2999, 3000, 3500],
    ]:
        path = tmp_path / f"{len(times_ms)}.mkv"
        with av.open(path, "w") as container:
            stream = container.add_stream("ffv1", 1000, width=16, height=16, pix_fmt="bgr0")
            for ms in times_ms:
                pixels = np.random.default_rng(ms).integers(256, size=(16, 16, 3), dtype=np.uint8)
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame.pts, frame.time_base = ms, Fraction(1, 1000)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        clips = [Clip(0, 20, str(tmp_path / "sound.wav"), str(path))]
        (block,) = extractor.extract(None, Recording("talk", "train", 20, VIEWS, [], clips=clips))
        states.append(block["states"])
    assert np.array_equal(*states)


def test_the_published_layout_loads_without_its_talker(thinker_folder, extractor, tmp_path):
    """The hub's files hold `thinker.` and `talker.` tensors, with a config in an older form."""
    shutil.copytree(thinker_folder, tmp_path, dirs_exist_ok=True)
    weights = {f"thinker.{k}": v for k, v in load_file(tmp_path / "model.safetensors").items()}
    assert "thinker.model.layers.0.mlp.up_proj.weight" in weights
    save_file(weights | {"talker.codec_head.weight": torch.ones(2)}, tmp_path / "model.safetensors")
    config = json.loads((tmp_path / "config.json").read_text())
    rope = config["text_config"].pop("rope_parameters")
    config["text_config"] |= {
        "rope_theta": rope.pop("rope_theta"),
        "rope_scaling": rope | {"type": "default"},
    }
    config["vision_config"].pop("rope_parameters", None)
    whole = {
        "model_type": "qwen2_5_omni",
        "architectures": ["Qwen2_5OmniModel"],
        "thinker_config": config,
    }
    (tmp_path / "config.json").write_text(json.dumps(whole))
    published = extractor_for(tmp_path)
    assert published.weights == extractor.weights
    states = [stepped(one, *made_up_media(0, 12))["states"] for one in (published, extractor)]
    assert np.array_equal(*states)


def test_bfloat16_passes_the_check_and_is_stored_in_half(thinker_folder, extractor):
    rounded = stepped(extractor_for(thinker_folder, precision="bfloat16"), *made_up_media(0))[
        "states"
    ]
    exact = stepped(extractor, *made_up_media(0))["states"]
    assert rounded.dtype == np.float16
    assert 0 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 0.03


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_first_run_stops_if_it_disagrees(
    thinker_folder, recording, tmp_path, monkeypatch, precision
):
    """As it would if transformers changed how the thinker works."""
    store = store_of(tmp_path, recording)
    monkeypatch.setattr("floorcast.studies.omni.thinker.tree.rotate", lambda heads, angles: heads)
    with pytest.raises(FloorcastError, match="off the stock forward pass"):
        extract(store.path, "omni", settings_for(thinker_folder, precision=precision))
    assert not list(store.path.rglob("states.npy"))


def test_too_little_memory_keeps_finished_work(thinker_folder, recording, tmp_path, monkeypatch):
    short = Recording("short", "train", 23, VIEWS, [], clips=recording.clips[:1])
    store, advance, rows = store_of(tmp_path, short, recording), SharedPrefix.advance, []

    def counted(self, stream, sound, frames):
        rows.append(len(sound) // 3200)
        if len(rows) == 3:
            raise torch.OutOfMemoryError
        return advance(self, stream, sound, frames)

    monkeypatch.setattr(SharedPrefix, "advance", counted)
    with pytest.raises(FloorcastError, match="too little free memory"):
        extract(store.path, "omni", settings_for(thinker_folder))
    extract(store.path, "omni", settings_for(thinker_folder, batch=1))
    assert sum(rows[3:]) == recording.rows
    assert len(store.arrays("omni", "short")["states"]) == 23


def _drop_a_tensor(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["model.layers.1.mlp.up_proj.weight"]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "cannot load"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no file named"),
        (
            lambda folder: (folder / "model.safetensors").write_text("version https://git-lfs"),
            "cannot load",
        ),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
        (
            lambda folder: (folder / "config.json").write_text('{"model_type": "gpt2"}'),
            "not Qwen2.5-Omni",
        ),
        (_drop_a_tensor, "lacks 1 of its tensors"),
    ],
)
def test_missing_weights_are_named(thinker_folder, recording, tmp_path, refused, damage, cause):
    store = store_of(tmp_path, recording)
    damage(shutil.copytree(thinker_folder, tmp_path / "model"))
    assert cause in refused("extract", store.path, "omni", f"--set=model={tmp_path / 'model'}")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"sound": None}, "has no sound"), ({"video": None}, "--set video=false")],
)
def test_missing_media_are_named(thinker_folder, recording, tmp_path, changes, cause):
    clips = [recording.clips[0]._replace(**changes)]
    store = store_of(tmp_path, Recording("talk", "train", 23, VIEWS, [], clips=clips))
    with pytest.raises(FloorcastError, match=cause):
        extract(store.path, "omni", settings_for(thinker_folder))


@pytest.mark.parametrize(("window_s", "layers"), [(4, 1), (6, 5)])
def test_the_window_and_the_layers_are_settings(thinker_folder, recording, window_s, layers):
    """Its own check holds it to the stock pass. At the defaults, stored states keep their key."""
    size = {"model": str(thinker_folder), "width": 56, "height": 56}
    assert not {"window_s", "layers"} & set(OmniOptions(**size, window_s=8).model_dump())
    usual, own = (
        np.concatenate(
            [part["states"] for part in Extractor(options, "cpu").extract(None, recording)]
        )
        for options in (OmniOptions(**size), OmniOptions(**size, window_s=window_s, layers=layers))
    )
    assert own.shape[1] == layers
    same = np.isclose(own[:, -1], usual[:, -1], atol=1e-4).all(axis=1)
    assert same.argmin() == 5 * window_s
