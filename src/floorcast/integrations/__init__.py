"""floorcast inside other frameworks."""
