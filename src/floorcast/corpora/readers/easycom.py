"""EasyCom: its folder, or the Main folder inside it. The media stay where they are.

With EgoSpeak's arrays in the same store, this also audits the labels. Options are remembered.
"""

from pathlib import Path

from floorcast.corpora.easycom.clips import TRANSCRIPTS
from floorcast.corpora.easycom.dataset import Options
from floorcast.corpora.easycom.join import join
from floorcast.corpora.easycom.sessions import find_root
from floorcast.corpora.recording import Corpus


def prepare(source: Path, options: Options, existing: Corpus | None = None) -> Corpus:
    return join(existing, options, root=find_root(source, "Main", TRANSCRIPTS))
