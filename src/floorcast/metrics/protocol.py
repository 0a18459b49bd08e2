"""The event protocol's definitions, with the version and hash that `freeze` records.

Raise the version whenever a change in this package or in the windows can move an event figure.
"""

from floorcast.settings import digest
from floorcast.timeline.rows import ROW_MS
from floorcast.timeline.windows import MAX_ROWS

VERSION = 1
RECALLS = (50, 80)  # percent, at which a curve is summarised
YIELD_RULE_HORIZONS = 5
RULE_MEMORIES_ROWS = (10, 50, 300)
START_WITHIN_ROWS = 10  # an entry is excused if the wearer really starts this soon
MARK_REACH_ROWS = 5  # an annotation may come this long before its window opens
LEAST_RECORDINGS = 10  # with fewer, the bootstrap draws blocks
BLOCK_ROWS = 300

DEFINITIONS = {
    "version": VERSION,
    "row_ms": ROW_MS,
    "window_rows": MAX_ROWS,
    "recalls": RECALLS,
    "yield_rule_horizons": YIELD_RULE_HORIZONS,
    "rule_memories_rows": RULE_MEMORIES_ROWS,
    "start_within_rows": START_WITHIN_ROWS,
    "mark_reach_rows": MARK_REACH_ROWS,
    "least_recordings": LEAST_RECORDINGS,
    "block_rows": BLOCK_ROWS,
}
PROTOCOL = {"version": VERSION, "hash": digest(DEFINITIONS)}
