"""The way from the downloads to each study's table: `floorcast study`."""
