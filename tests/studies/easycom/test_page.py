import re
from pathlib import Path

PAGE = (Path(__file__).parents[3] / "docs/easycom.md").read_text()


def test_the_page_takes_no_look_until_every_study_is_run_and_frozen():
    steps = PAGE.partition("## Disk and time")[0]
    commands = re.findall(r"^    floorcast (run|freeze|test) ", steps, re.M)
    assert set(commands) == {"run", "freeze", "test"}
    assert commands == sorted(commands, key=["run", "freeze", "test"].index)
