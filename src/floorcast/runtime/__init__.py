"""Load a model, predict, stream and decide. Nothing here needs torch."""
