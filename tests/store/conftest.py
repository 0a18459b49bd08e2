from tests.training.conftest import command, store

__all__ = ["command", "store"]
