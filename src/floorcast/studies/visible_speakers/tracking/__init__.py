"""From pictures to anonymous tracks and their lip motion. Needs the `video` extra."""

MOTION_SHAPE = (3, 8, 8)  # on a grid: flow across, flow down, and change of brightness
CONTEXT_ROWS = 7  # earlier rows of a track that the estimator is given
