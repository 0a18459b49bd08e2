import pytest

from floorcast.studies.omni.thinker.random_weights import save_random_thinker


@pytest.fixture(scope="session")
def thinker_folder(tmp_path_factory):
    return save_random_thinker(tmp_path_factory.mktemp("thinker"))
