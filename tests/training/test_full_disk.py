import contextlib
import resource
import shutil

import pytest

from tests.made_up import results, write_calls


@contextlib.contextmanager
def no_file_over(size):
    """A write past the size fails in the system call, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("steps", "size"),
    [(1, 500), (2, 50_000), (3, 50_000), (4, 5_000)],
    ids=["prepare", "extract", "run", "predict"],
)
def test_a_failed_write_loses_nothing(tmp_path, cli, refused, steps, size):
    calls, out = write_calls(tmp_path / "calls", 2, 30), tmp_path / "out"
    *earlier, command = [
        ["prepare", "folder", calls, "-o", out / "store"],
        ["extract", out / "store", "logmel"],
        ["run", "timing", "--store", out / "store", "-o", out / "run"],
        ["predict", calls / "call0.wav", "--wearer", 0, "-o", out / "forecast.csv"],
    ][:steps]
    for step in [*earlier[:1], command]:
        cli(*step)
    expected = results(out)
    shutil.rmtree(out)
    for step in earlier[:1]:
        cli(*step)
    with no_file_over(size):
        assert str(out) in refused(*command)
    assert results(out).items() < expected.items()
    assert not list(out.rglob(".partial-*"))
    cli(*command)
    assert results(out) == expected
