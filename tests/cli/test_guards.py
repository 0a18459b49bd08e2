"""What every command gets from the command group: safe outputs and a safe terminal."""

import io
import os
import stat

import click
import pytest
from tqdm import tqdm

import floorcast
from floorcast.cli import _options
from floorcast.cli import floorcast as group
from floorcast.formats.files import atomic, read_text, replacing, write_json, write_text
from floorcast.formats.terminal import PlainStream
from floorcast.formats.transcripts import write_rttm
from tests.factories import conversation

STEERING = "\x1b]0;title\x07\x1b[2J\x1b[1A\x9b31m\x08\u202e"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rttm(tmp_path / "a.rttm", "a", conversation(0, 20, "AB")[0])
    (tmp_path / "w.csv").write_text("a,A,0.4,0.2,hello\n")
    return tmp_path


PREDICT = "predict", "a.rttm", "--wearer", "A"


@pytest.mark.parametrize("spelling", ["w.csv", "sub/../w.csv", "soft.csv", "hard.csv", "up/w.csv"])
def test_an_output_never_replaces_an_input(home, refused, spelling):
    (home / "sub").mkdir()
    (home / "soft.csv").symlink_to("w.csv")
    (home / "hard.csv").hardlink_to("w.csv")
    (home / "up").symlink_to(home)
    assert "is an input" in refused(*PREDICT, "--words", "w.csv", "-o", spelling)
    assert "is an input" in refused(*PREDICT, "-o", "w.csv", "--words", spelling)
    assert "is an input" in refused("annotate", "s", "--prompt", "w.csv", "-o", spelling)
    assert "is an input" in refused("score", "w.csv", "a.rttm", "--fit-thresholds", spelling)
    assert (home / "w.csv").read_text() == "a,A,0.4,0.2,hello\n"


def test_nor_an_input_that_another_file_names(home):
    with replacing(home / "w.csv"), pytest.raises(floorcast.FloorcastError, match="is an input"):
        read_text(home / "." / "w.csv")


def test_two_outputs_cannot_share_a_file(home, refused):
    assert "two outputs" in refused("score", "f", "a.rttm", "-o", "x", "--fit-thresholds", "./x")


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("run.json", "run.json"),
        ("run.json", "metrics.csv"),
        ("run.json", "report.html"),
        ("run.json", "frozen.json"),
        ("run.json", "model/seed-0/best.pt"),
        ("store.json", "recordings/a/recording.json"),
        ("model.json", "model.json"),
        ("plan.json", "review.html"),
    ],
)
def test_an_output_never_replaces_a_file_of_a_kept_folder(home, refused, marker, name):
    write_text(home / "kept" / name, "precious")
    write_json(home / "kept" / marker, {"format_version": 1, "bar": {}})
    before = (home / "kept" / name).read_bytes()
    (home / "link.csv").symlink_to(home / "kept" / name)
    for output in (f"kept/{name}", "link.csv"):
        for command in (PREDICT, ["demo"], ["score", "f", "a.rttm"], ["annotate", "s"]):
            assert "belongs to the" in refused(*command, "-o", output)
    assert (home / "kept" / name).read_bytes() == before


def test_users_own_files_may_be_written_again(home, cli):
    write_json(home / "run" / "run.json", {"format_version": 1})
    for output in 2 * ["run/mine.csv", "run.json", "model.json"]:
        cli(*PREDICT, "-o", output)


def test_every_path_of_every_command_is_guarded():
    def parameters(command):
        yield from command.params
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in command.list_commands(context):
                yield from parameters(command.get_command(context, name))

    paths = [p for p in parameters(group) if isinstance(p.type, click.Path) or "-o" in p.opts]
    assert len(paths) > 30
    assert [p.name for p in paths if not isinstance(p.type, _options.GuardedPath)] == []


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions_and_its_links(home, cli, mode):
    (home / "w.csv").chmod(mode)
    (home / "link.csv").symlink_to("w.csv")
    cli(*PREDICT, "-o", "link.csv")
    assert (home / "link.csv").is_symlink()
    assert (home / "w.csv").read_text().startswith("time_s")
    assert stat.S_IMODE((home / "w.csv").stat().st_mode) == mode
    with atomic(home / "w.csv") as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) & ~mode & 0o077 == 0


def test_a_folder_or_a_pipe_as_the_output_gets_one_line(home, cli, refused, monkeypatch):
    cli(*PREDICT, "-o", "f.csv")
    os.mkfifo("pipe")
    for output in (".", "..", home, "pipe"):
        refused("score", "f.csv", "a.rttm", "--wearer", "A", "-o", output)
    (home / "empty").mkdir()
    monkeypatch.chdir("empty")
    assert "give a name inside it" in refused("render", "-o", ".")


@pytest.mark.parametrize("given", [["no.wav"], ["no.rttm"], ["a.rttm", "A", "no.ctm"], ["."]])
def test_an_unreadable_file_raises_the_documented_error(home, given):
    with pytest.raises(floorcast.FloorcastError, match=r"No such file|Is a directory"):
        floorcast.load().predict(*given)


def test_names_from_files_cannot_steer_the_terminal(home, cli):
    name = f"{STEERING}.rttm"
    (home / name).write_text((home / "a.rttm").read_text().replace(" A ", f" A{STEERING} "))
    results = [
        cli("predict", name, ok=False),
        cli("predict", name, "--wearer", f"A{STEERING}"),
        cli("predict", f"no{name}", ok=False),
        cli("prepare", "folder", home, "-o", f"store{STEERING}", "--wearer", "C", ok=False),
        cli(STEERING, ok=False),
    ]
    for result in results:
        assert "title" in result.out + result.err
        assert (result.out + result.err).replace("\n", "").isprintable()
    with pytest.raises(floorcast.FloorcastError) as error:
        floorcast.load().predict(name)
    assert str(error.value).isprintable()


def test_progress_bars_and_the_panel_still_redraw():
    panel = "\x1b[2Fone\x1b[K\ntwo\x1b[K\n"
    stream = PlainStream(screen := io.StringIO())
    stream.write(panel)
    assert screen.getvalue() == panel
    tqdm(total=1, desc="a\x1b[Ab\rc", file=stream, position=1).close()
    assert "\ra\\x1b[Ab\\rc" in screen.getvalue()
    assert "\x1b[A" in screen.getvalue()
