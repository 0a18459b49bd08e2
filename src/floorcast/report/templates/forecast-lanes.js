const LANE = { speech: 74, words: 34, score: 38, gap: 10, top: 22, axis: 20 };
const NAMES = { others: "Others", wearer: "Wearer", entry: "Enter", yield: "Yield" };
const style = getComputedStyle(document.body);
const colour = (name) => style.getPropertyValue(`--${name}`);
const font = (size, weight = 400) => `${weight} ${size}px ${style.fontFamily}`;

function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas, context = canvas.getContext("2d");
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return { context, width, height };
}

function drawOverview() {
  const { context, width, height } = cleared(byId("overview")), half = height / 2 - 1;
  context.fillStyle = colour("page");
  context.fillRect(0, 0, width, height);
  ["others", "wearer"].forEach((name, lane) => {
    context.fillStyle = colour(name);
    for (let x = 0; x < width; x++) {
      const first = Math.max(0, rowAt(duration * x / width)), last = Math.max(0, rowAt(duration * (x + 1) / width));
      let sum = 0;
      for (let row = first; row <= last; row++) sum += activity(row, name);
      const size = (half - 3) * sum / (last - first + 1);
      context.fillRect(x, lane ? half + 2 : half - size, 1, size);
    }
  });
}

class Lanes {
  constructor(canvas) {
    this.canvas = canvas;
    this.zoom = 1;
    this.start = this.span = 0;
    let top = LANE.top;
    const lane = (name, height, below, score) => {
      const placed = { name, top, height, bottom: top + height, score };
      top += height + below;
      return placed;
    };
    const words = (name) => data.words.filter((word) => word[2] === (name === "wearer"));
    this.lanes = [
      ...["others", "wearer"].map((name) => (
        { ...lane(name, LANE.speech, words(name).length ? LANE.words : LANE.gap), words: words(name) }
      )),
      ...scores.map((score) => lane(score.kind, LANE.score, LANE.gap, score)),
    ];
    this.bottom = top - LANE.gap / 2;
    canvas.style.height = `${this.bottom + LANE.axis}px`;
  }

  x(time) { return this.left + (time - this.start) * this.scale; }
  timeAt(x) { return this.start + (x - this.left) / this.scale; }

  // The view follows the cursor unless it is `held`, as it is under a pointer and after a swipe.
  draw(time, held) {
    const { context, width } = cleared(this.canvas), end = duration + HORIZONS * ROW_S + ROW_S;
    Object.assign(this, { context, width, time, row: rowAt(time), left: width < 500 ? 52 : 72 });
    const span = Math.min(end, Math.max(4, clamp(width / 120, 4.6, 14) * this.zoom));
    const start = held ? this.start + (this.span - span) / 2 : time - Math.min(0.62 * span, span - 2.3);
    Object.assign(this, { span, scale: (width - this.left) / span, start: clamp(start, 0, end - span), wordsLeftOut: 0 });
    this.first = Math.max(0, rowAt(this.start));
    this.last = Math.min(data.rows - 1, rowAt(this.start + span) + 1);
    this.lanes.forEach((lane) => this.drawLabel(lane));
    context.rect(this.left - 1, 0, width, this.bottom + LANE.axis);
    context.clip();
    this.drawGrid();
    for (const lane of this.lanes) {
      if (lane.score) this.drawScore(lane);
      else this.drawSpeech(lane);
    }
    this.drawCursor();
  }

  paint(name, alpha = 1) {
    Object.assign(this.context, { fillStyle: colour(name), strokeStyle: colour(name), globalAlpha: alpha });
  }

  text(text, x, y, { size = 12, weight = 400, align = "left" } = {}) {
    Object.assign(this.context, { font: font(size, weight), textAlign: align });
    this.context.fillText(text, x, y);
  }

  drawLabel({ name, top, height, score }) {
    const size = this.left < 60 ? 12 : 14, estimated = !score && !data.perceived;
    this.paint("text");
    this.text(NAMES[name], 0, top + height / 2, { size, weight: 600 });
    this.paint("muted");
    const notes = [name === "wearer" && data.wearer, estimated && "expected"].filter(Boolean);
    notes.forEach((note, line) => {
      const short = note.length > 8 ? `${note.slice(0, 7)}…` : note;
      this.text(short, 0, top + height / 2 + 16 + 13 * line, { size: size - 2 });
    });
  }

  drawGrid() {
    const step = [1, 2, 5, 10, 30].find((seconds) => seconds * this.scale >= 48) ?? 60;
    this.paint("page");
    for (const { top, height } of this.lanes) this.context.fillRect(this.left, top, this.width, height);
    for (let time = Math.ceil(this.start / step) * step; time < this.start + this.span; time += step) {
      const x = Math.round(this.x(time));
      this.paint("line");
      for (const { top, height } of this.lanes) this.context.fillRect(x, top, 1, height);
      this.paint("muted");
      const align = x < this.left + 14 ? "left" : x > this.width - 14 ? "right" : "center";
      this.text(clockText(time, 0), x, this.bottom + 12, { align });
    }
  }

  trace(lane, value) {
    const path = new Path2D();
    for (let row = this.first; row <= this.last; row++) {
      path.lineTo(this.x(cutoff(row)), lane.bottom - (lane.height - 2) * value(row));
    }
    return path;
  }

  // What is still to come is pale: the model has not heard it.
  pastAndFuture(name, past, future, draw) {
    const cursor = this.x(this.time);
    for (const [left, right, alpha] of [[0, cursor, past], [cursor, this.width, future]]) {
      this.context.save();
      this.context.beginPath();
      this.context.rect(left, 0, right - left, this.bottom);
      this.context.clip();
      this.paint(name, alpha);
      draw();
      this.context.restore();
    }
  }

  bar(lane, time, value) {
    const width = ROW_S * this.scale * 0.72, height = (lane.height - 2) * value;
    this.context.beginPath();
    this.context.roundRect(this.x(time) - width / 2, lane.bottom - height, width, height, [3, 3, 0, 0]);
    this.context.fill();
  }

  drawSpeech(lane) {
    const area = this.trace(lane, (row) => activity(row, lane.name));
    area.lineTo(this.x(cutoff(this.last)), lane.bottom);
    area.lineTo(this.x(cutoff(this.first)), lane.bottom);
    this.pastAndFuture(lane.name, 0.62, 0.17, () => this.context.fill(area));
    this.paint(lane.name);
    for (let step = 0; step < HORIZONS; step++) {
      this.bar(lane, cutoff(this.row + 1 + step), chance(this.row, step, lane.name));
    }
    this.drawWords(lane);
  }

  // A phrase goes on in the other line when it falls behind. Dots stand for words that fit in neither.
  drawWords({ words, bottom }) {
    const ends = [-Infinity, -Infinity], end = this.timeAt(this.width);
    let line = 0, dotted = false;
    for (const [start, , , word] of words) {
      if (start > end) break;
      if (start < this.start - 10) continue;
      const x = this.x(start), fits = (choice) => ends[choice] <= x + 45;
      if (Math.max(...ends) < x - 20) line = 0;
      else if (!fits(line) && fits(1 - line)) {
        line = 1 - line;
        ends[line] = Math.min(ends[line] + 14, x + 45);  // a gap, or two phrases would read as one
      }
      const leftOut = !fits(line), text = leftOut ? "…" : word, left = Math.max(x, ends[line]);
      if (leftOut && start >= this.start) this.wordsLeftOut++;
      if (leftOut && dotted) continue;
      dotted = leftOut;
      this.paint(start <= this.time ? "text" : "muted");
      this.text(text, left, bottom + 10 + 14 * line, { size: 13 });
      ends[line] = left + this.context.measureText(text).width + 4;
    }
  }

  drawScore(lane) {
    const { values, open } = lane.score, line = this.trace(lane, (row) => values[row] / 100);
    Object.assign(this.context, { lineWidth: 1.25, lineJoin: "round" });
    this.pastAndFuture(lane.name, 0.75, 0.2, () => this.context.stroke(line));
    for (let row = this.first; row <= this.last; row++) {
      if (!open[row]) continue;
      this.paint(lane.name, row <= this.row ? 1 : 0.2);
      this.bar(lane, cutoff(row), values[row] / 100);
    }
  }

  drawCursor() {
    const x = this.x(this.time), from = this.x(cutoff(this.row + 0.6)), to = this.x(cutoff(this.row + HORIZONS + 0.4));
    this.paint("muted");
    this.context.fillRect(from, LANE.top - 5, to - from, 1);
    this.text("forecast", Math.max((from + to) / 2, x + 30), 8, { weight: 600, align: "center" });
    this.paint("text");
    this.context.fillRect(x - 1, 4, 2, this.bottom - 4);
    this.text("now", x - 6, 8, { weight: 600, align: "right" });
  }
}
