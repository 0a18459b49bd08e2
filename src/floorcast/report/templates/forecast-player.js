// Stands in for a media element where the input has no sound.
class SilentClock extends EventTarget {
  paused = true;
  playbackRate = 1;
  currentTime = 0;

  play() {
    this.paused = false;
    let before = performance.now();
    this.timer = setInterval(() => {
      const moment = performance.now();
      this.currentTime = Math.min(duration, this.currentTime + (moment - before) / 1000 * this.playbackRate);
      before = moment;
      if (this.currentTime === duration) this.pause();
    }, 10);
    this.dispatchEvent(new Event("play"));
  }

  pause() {
    this.paused = true;
    clearInterval(this.timer);
  }
}

const clock = byId("media") ?? new SilentClock();
if (byId("media")) {
  const bytes = byId("media-bytes");
  clock.src = URL.createObjectURL(new Blob([unpack(bytes.textContent)], { type: bytes.dataset.type }));
  bytes.remove();
}
const lanes = new Lanes(byId("lanes"));
const percent = (fraction) => `${Math.round(100 * fraction)}%`;
const pointers = new Map();  // those that are down on the lanes, and where
let swiped = false, frame = 0;

function showHorizons(row) {
  document.querySelectorAll(".stack").forEach((stack, step) => {
    for (const part of stack.children) {
      const value = row < 0 ? Number(part.className === "background") : chance(row, step, part.className);
      part.style.flex = `${value} 1 0`;
      part.textContent = row >= 0 && value >= 0.12 ? Math.round(100 * value) : "";
    }
  });
}

function showScores(row) {
  for (const { kind, values, open } of scores) {
    const card = byId(kind), value = (values[row] ?? 0) / 100, state = card.querySelector(".state");
    card.classList.toggle("open", !data.perceived || open[row] > 0);
    card.querySelector("output").textContent = row < 0 ? "–" : percent(value);
    card.querySelector(".meter div").style.width = percent(value);
    state.textContent = open[row] ? { entry: "pause", yield: "overlap" }[kind] : "not now";
    state.hidden = !data.perceived;
  }
}

function showFaces(row) {
  const boxes = [];
  for (let slot = 0; row >= 0 && slot < data.faces.slots; slot++) {
    const at = (row * data.faces.slots + slot) * 5;
    const [x1, y1, x2, y2] = Array.from(faces.subarray(at, at + 4), (level) => level / 255);
    const speaking = faces[at + 4] / 100;
    if (x2 <= x1) continue;
    const box = document.createElement("div");
    box.className = speaking > 0.5 ? "face speaking" : "face";
    box.style.inset = [y1, 1 - x2, 1 - y2, x1].map((side) => `${100 * side}%`).join(" ");
    box.appendChild(document.createElement("span")).textContent = percent(speaking);
    boxes.push(box);
  }
  byId("faces").replaceChildren(...boxes);
}

function show() {
  const time = Math.min(clock.currentTime, duration), row = rowAt(time);
  byId("play").setAttribute("aria-label", clock.paused ? "Play" : "Pause");
  byId("time").textContent = clockText(time, 1);
  byId("seek").value = time;
  if (!clock.paused && !pointers.size) swiped = false;
  lanes.draw(time, swiped || pointers.size > 0);
  byId("left-out").textContent = lanes.wordsLeftOut ? `Zoom in for the words shown as … (${lanes.wordsLeftOut})` : "";
  showHorizons(row);
  showScores(row);
  if (faces && byId("faces")) showFaces(row);
  cancelAnimationFrame(frame);
  if (!clock.paused) frame = requestAnimationFrame(show);
}

function seek(time) {
  clock.currentTime = clamp(time, 0, duration);
  swiped = false;
  show();
}

function playOrPause() {
  if (!clock.paused) return clock.pause();
  if (clock.currentTime >= duration - ROW_S / 2) seek(0);
  clock.play()?.catch(show);  // a quick pause rejects it
}

function seekWindow(direction) {
  const opens = (row) => scores.some(({ open }) => open[row] && !open[row - 1]);
  for (let row = rowAt(clock.currentTime) + direction; row >= 0 && row < data.rows; row += direction) {
    if (opens(row)) return seek(cutoff(row));
  }
}

function zoom(factor) {
  lanes.zoom = clamp(lanes.zoom * factor, 0.5, 16);
  show();
}

const step = (rows) => seek(cutoff(rowAt(clock.currentTime) + rows));
const KEYS = {
  " ": playOrPause,
  arrowleft: (event) => step(event.shiftKey ? -25 : -1),
  arrowright: (event) => step(event.shiftKey ? 25 : 1),
  home: () => seek(0),
  end: () => seek(duration),
  p: () => seekWindow(-1),
  n: () => seekWindow(1),
  "-": () => zoom(2),
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const ownKey = event.target === byId("play") && event.key === " ";
  if (!action || ownKey || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(event);
});
byId("play").onclick = playOrPause;
byId("zoom-out").onclick = KEYS["-"];
byId("zoom-in").onclick = KEYS["+"];
byId("speed").onchange = ({ target }) => { clock.playbackRate = Number(target.value); };
byId("seek").max = duration;
byId("seek").oninput = ({ target }) => seek(Number(target.value));

// A mouse seeks as it drags. A finger seeks by a tap, moves the view by a swipe, and zooms with another.
const TAP_PIXELS = 8;
let tapping = false;
const seekPointer = (event) => seek(lanes.timeAt(Math.max(event.offsetX, lanes.left)));
const apart = (one, other) => Math.max(TAP_PIXELS, Math.hypot(one.x - other.x, one.y - other.y));
lanes.canvas.onpointerdown = (event) => {
  pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  tapping = pointers.size === 1;
  lanes.canvas.setPointerCapture(event.pointerId);
  if (event.pointerType === "mouse") seekPointer(event);
};
lanes.canvas.onpointermove = (event) => {
  const before = pointers.get(event.pointerId), here = { x: event.clientX, y: event.clientY };
  if (!before) return;
  if (event.pointerType === "mouse") return seekPointer(event);
  if (tapping && apart(before, here) <= TAP_PIXELS) return;
  const other = [...pointers.values()].find((pointer) => pointer !== before);
  pointers.set(event.pointerId, here);
  [tapping, swiped] = [false, true];
  lanes.start -= (here.x - before.x) / lanes.scale / pointers.size;
  zoom(other ? apart(before, other) / apart(here, other) : 1);
};
lanes.canvas.onpointerup = (event) => tapping && pointers.has(event.pointerId) && seekPointer(event);
lanes.canvas.onlostpointercapture = (event) => pointers.delete(event.pointerId);

function showAll() {
  drawOverview();
  show();
}

function seekAddress() {
  const time = addressTime(location.hash);
  if (time >= 0) seek(time);
}

clock.addEventListener("play", show);
addEventListener("hashchange", seekAddress);
addEventListener("resize", showAll);
matchMedia("(prefers-color-scheme: dark)").onchange = showAll;
showAll();
seekAddress();
