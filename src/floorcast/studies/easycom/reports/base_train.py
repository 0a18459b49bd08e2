"""A base trained from scratch."""

from floorcast.studies.easycom.reported import FROZEN, Reported, ResidualStudy


class Study(ResidualStudy):
    title = "The trained base"
    reported = Reported("test", "Sessions 1-3, for the released weights", {"frozen": FROZEN})
