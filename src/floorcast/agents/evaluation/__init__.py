"""A policy on recorded calls that have no labels: `floorcast evaluate` and `floorcast tune`."""
