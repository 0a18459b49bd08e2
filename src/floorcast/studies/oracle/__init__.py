"""What perfectly timed speech activity of the visible people adds: the screen and controls."""
