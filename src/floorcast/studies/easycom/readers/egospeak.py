"""EgoSpeak's released features and targets for EasyCom: the unpacked EasyCom.tar.gz.

With EasyCom in the same store, this also checks the labels. Options are remembered.
"""

from pathlib import Path

from floorcast.corpora.recording import Corpus
from floorcast.studies.easycom.dataset import Options
from floorcast.studies.easycom.join import join
from floorcast.studies.easycom.released import read_released


def prepare(source: Path, options: Options, existing: Corpus | None = None) -> Corpus:
    return join(existing, options, released=read_released(source))
