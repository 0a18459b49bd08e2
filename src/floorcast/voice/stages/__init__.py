"""The steps from rows to forecasts that come with the bundled model."""
