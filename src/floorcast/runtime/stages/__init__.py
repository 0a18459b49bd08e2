"""The steps from rows to forecasts that any model may have."""
