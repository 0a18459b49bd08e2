"""The bundled model: its stages and weights. Only `train` needs torch."""
