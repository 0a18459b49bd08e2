"""As `speakers`, for the tracks of `boxed-faces`."""

from floorcast.studies.visible_speakers.features import boxed_faces, speakers


class Extractor(speakers.Extractor):
    condition = "boxed-faces"
    export = boxed_faces.Extractor.export  # type: ignore[assignment]
