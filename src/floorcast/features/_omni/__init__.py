"""The parts of the `omni` extractor."""
