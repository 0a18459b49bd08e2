"""EasyCom: its folder, or the Main folder inside it. The media stay where they are.

With EgoSpeak's arrays in the same store, this also checks the labels. Options are remembered.
"""

from pathlib import Path

from floorcast.corpora.recording import Corpus
from floorcast.studies.easycom.clips import TRANSCRIPTS
from floorcast.studies.easycom.dataset import Options
from floorcast.studies.easycom.join import join
from floorcast.studies.easycom.sessions import find_root

PUBLIC = True  # its recordings have the same names in every store


def prepare(source: Path, options: Options, existing: Corpus | None = None) -> Corpus:
    return join(existing, options, root=find_root(source, "Main", TRANSCRIPTS))
