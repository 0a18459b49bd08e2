"""Score any system's forecast table against an RTTM. It needs no torch."""

import dataclasses
from pathlib import Path

import numpy as np

from floorcast.annotations.gate import gate_notes
from floorcast.annotations.table import Annotations
from floorcast.errors import FloorcastError
from floorcast.formats.files import read_text
from floorcast.formats.forecasts import read_forecast
from floorcast.formats.masks import read_mask
from floorcast.formats.transcripts import parse_rttm, pick_recording
from floorcast.frontend.activity import Wearer, choose_wearer, default_mode
from floorcast.metrics.bootstrap import Bootstrap
from floorcast.metrics.evaluate import Scorer
from floorcast.metrics.events import IN_SAMPLE
from floorcast.metrics.horizon_rule import event_scores
from floorcast.metrics.reference import TIMELINES, Pool, Reference
from floorcast.metrics.results import Line, figure_lines
from floorcast.metrics.thresholds import Calibration, Fitted, fit
from floorcast.settings import digest
from floorcast.store.recipe import ScoringOptions
from floorcast.timeline.forecast import Forecast
from floorcast.timeline.rows import ROW_S, Labels, covered


class ScoredTable:
    """The recording ends with the forecast's last row. Rows that it leaves out are not scored."""

    def __init__(
        self,
        forecast: Path,
        reference: Path,
        wearer: Wearer,
        options: ScoringOptions,
        recording: str | None = None,
        mode: str | None = None,
    ) -> None:
        self.name, self.options = forecast.stem, options
        self.forecast, present = _on_every_row(read_forecast(forecast))
        recordings = parse_rttm(read_text(reference), reference)
        spans = pick_recording(recordings, recording, reference)
        if not spans:
            raise FloorcastError(f"{reference} has no speech to score against")
        self.recording, rows = recording or next(iter(recordings)), len(present)
        self.identity = f"{self.recording}-{digest(sorted(spans))}"
        speakers = {span.speaker for span in spans}
        self.wearer = choose_wearer(wearer, speakers, reference)
        self.mode = mode or default_mode(len(speakers))
        own = covered((span for span in spans if span.speaker in self.wearer), rows)
        others = covered((span for span in spans if span.speaker not in self.wearer), rows)
        self.pool = Pool([Labels.unbroken(own, others)])
        mask = read_mask(options.mask, self.recording, rows) if options.mask else True
        self.references = [
            Reference(self.pool, timeline, usable)
            for timeline, usable in zip(TIMELINES, (present, present[:, None] & mask), strict=True)
        ]
        if not self.references[0].pairs.any():
            raise FloorcastError(
                f"{forecast}: too short to score, as the last ten rows are left out"
            )

    def calibrate(self) -> Calibration:
        scores, events = event_scores(self.forecast), self.references[-1].events
        fitted = {kind: fit(events[kind], scores[kind], self.options) for kind in events}
        return Calibration(fitted_on=[self.identity], modes={self.mode: fitted})

    def lines(self, calibration: Calibration | None = None) -> list[Line]:
        fitted: dict[str, Fitted] = {}
        scorer = Scorer(self.references[0], Bootstrap(self.pool.units), self.options)
        if calibration:
            if self.mode not in calibration.modes:
                raise FloorcastError(
                    f"the thresholds have none for the {self.mode} mode; see --mode"
                )
            fitted = calibration.modes[self.mode]
            in_sample = not {self.identity, self.recording}.isdisjoint(calibration.fitted_on)
            scorer.rules = {kind: own.rule for kind, own in fitted.items()}
            scorer.fitted_notes = (IN_SAMPLE,) * in_sample + tuple(calibration.notes)
        if self.options.annotations:
            annotations = self._annotations(self.options.annotations)
            view = self.recording, sorted(self.wearer), len(self.forecast)
            scorer.opportunities = annotations.marked_rows([view])
            scorer.opportunity_notes = gate_notes(annotations, self.options.audit)
        lines: list[Line] = []
        for reference in self.references:
            figures = dataclasses.replace(scorer, reference=reference).figures(
                self.forecast, fitted
            )
            place = self.name, None, "select", reference.timeline
            lines += figure_lines(place, figures, self.pool.units, ())
        return lines

    def _annotations(self, path: Path) -> Annotations:
        annotations = Annotations(path)
        own = [m for m in annotations.current if m.concerns(self.recording, self.wearer)]
        if not own:
            raise FloorcastError(f"{path} has no row for {self.recording} with this wearer")
        for moment in own:
            annotations.check_time(moment, len(self.forecast))
        return annotations


def _on_every_row(forecast: Forecast) -> tuple[Forecast, np.ndarray]:
    """A row that is left out repeats the next, and is marked as absent."""
    given = np.rint(forecast.time_s / ROW_S).astype(int) - 1
    every = np.arange(given[-1] + 1)
    nearest = np.searchsorted(given, every)
    return forecast[nearest], given[nearest] == every
