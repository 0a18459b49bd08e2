"""The WebSocket server: sound in, rows and decisions out. It needs the `serve` extra."""
