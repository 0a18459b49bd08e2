"""One folder for each study. A study may build on an earlier one."""
