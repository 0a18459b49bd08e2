"""Arrays in; scores, intervals and thresholds out."""
