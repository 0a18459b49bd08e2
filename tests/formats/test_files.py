import pytest

from floorcast.errors import FloorcastError
from floorcast.formats.files import read_versioned, write_json


def test_every_format_up_to_the_current_one_opens(tmp_path):
    index = tmp_path / "run.json"
    for version in (1, 2):
        write_json(index, {"format_version": version})
        assert read_versioned(index, "run", 2) == {"format_version": version}
    for version, cause in [(3, "upgrade floorcast"), (0, "not a run"), ("1", "not a run")]:
        write_json(index, {"format_version": version})
        with pytest.raises(FloorcastError, match=cause):
            read_versioned(index, "run", 2)
