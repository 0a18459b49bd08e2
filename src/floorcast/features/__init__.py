"""One module for each feature that `floorcast extract` makes. Each defines `Extractor`."""
