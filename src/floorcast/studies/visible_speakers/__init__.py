"""An estimator of which visible face is speaking, in the oracle's place."""
