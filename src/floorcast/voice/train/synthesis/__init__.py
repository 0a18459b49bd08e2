"""Scripts that gather and synthesise the bundled model's training sound."""
