"""The gate in front of every sidecar."""

from floorcast.errors import FloorcastError
from floorcast.store.store import Store
from floorcast.studies.easycom.join import NAME


def require_label_audit(store: Store) -> None:
    """EasyCom's transcripts must give the released targets. Other corpora have nothing to audit."""
    if store.corpus != NAME:
        return
    if "audit" not in store.facts:
        missing = "egospeak" if "easycom" in store.facts else "easycom"
        raise FloorcastError(
            "a sidecar needs the label audit, which compares EasyCom's transcripts with EgoSpeak's "
            f"targets: run `floorcast prepare {missing} SOURCE -o {store.path}`"
        )
    if not store.facts["audit"]["passed"]:
        raise FloorcastError(store.facts["audit"]["message"])
