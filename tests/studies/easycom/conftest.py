import shutil

import pytest

from floorcast.corpora.render import Options, render

SMALL = {"seconds": 7, "clip_seconds": 2, "height": 36, "sample_rate": 16_000}


@pytest.fixture(scope="package")
def rendered(tmp_path_factory):
    """Twelve short sessions with gaps. Read-only."""
    folder = tmp_path_factory.mktemp("rendered") / "corpus"
    render(folder, Options(lengths={12: 15}, **SMALL))
    return folder


@pytest.fixture
def corpus(rendered, tmp_path):
    """A copy to damage."""
    unread = shutil.ignore_patterns("Close_*", "Tracked_*", "Participant_*")
    return shutil.copytree(rendered, tmp_path / "corpus", ignore=unread)
