"""Evidence that only the bundled model reads."""
