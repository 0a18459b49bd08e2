"""A seeded synthetic corpus in the layouts of EasyCom and of EgoSpeak's released arrays."""

from floorcast.corpora.render.corpus import render
from floorcast.corpora.render.options import Options

__all__ = ["Options", "render"]
