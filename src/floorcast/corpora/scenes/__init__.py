"""Sound scenes: real voices laid over real timing, in a room with noise. All at 16 kHz."""
