import pytest

from tests.studies.omni.random_thinker import save_random_thinker


@pytest.fixture(scope="session")
def thinker_folder(tmp_path_factory):
    return save_random_thinker(tmp_path_factory.mktemp("thinker"))
