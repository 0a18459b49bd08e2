const $ = (id) => document.getElementById(id);
const { audit, questions, wearerName, items } = JSON.parse($("data").textContent);
const buttons = document.querySelectorAll("[data-verdict]");
// Who is reviewing, and where, belongs to this tab. Answers belong to the browser, each under a key
// of its own, so that no tab and no reviewer writes over another's.
const state = { at: 0, reviewer: "", ...JSON.parse(sessionStorage.getItem(audit)) };
const prefix = `${audit}/`;
const keyOf = (index) => `${prefix}${index}/${state.reviewer.toLowerCase()}`;
const verdictOf = (index) => localStorage.getItem(keyOf(index));
const answered = () => [...items.keys()].filter(verdictOf);
const waiting = () => [...items.keys()].filter((index) => !verdictOf(index));

function turnElement([speaker, text]) {
  const line = document.createElement("p");
  const name = Object.assign(document.createElement("b"), { textContent: speaker });
  line.classList.toggle("wearer", speaker === wearerName);
  line.append(name, text);
  return line;
}

function showAnswers() {
  const count = answered().length;
  Object.assign($("progress"), { max: items.length, value: count });
  $("count").textContent = `${count} of ${items.length} answered`;
  for (const button of buttons) {
    button.setAttribute("aria-pressed", button.dataset.verdict === verdictOf(state.at));
  }
}

function showReviewer() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  const names = new Set(keys.map((key) => key.slice(prefix.length).replace(/^\d+\//, "")));
  $("known").textContent = names.size ? `It has answers from: ${[...names].sort().join("; ")}.` : "";
  $("name").textContent = state.reviewer;
  $("start").hidden = Boolean(state.reviewer);
  $("review").hidden = !state.reviewer;
  if (!state.reviewer) $("reviewer").focus();
}

function changeReviewer(name) {
  state.reviewer = name.normalize().trim().replace(/\s+/g, " ");
  $("reviewer").value = "";
  $("reviewer").blur();
  showReviewer();
  show(waiting()[0] ?? 0);
}

function show(index) {
  state.at = Math.max(0, Math.min(index, items.length - 1));
  sessionStorage.setItem(audit, JSON.stringify(state));
  const item = items[state.at];
  $("place").textContent =
    `Item ${state.at + 1} · ${item.kind.toUpperCase()} · ${item.recording} at ${item.time_s} s`;
  $("question").textContent = questions[item.kind];
  $("turns").replaceChildren(...item.turns.map(turnElement));
  if (!item.turns.length) $("turns").textContent = "There is no transcript here.";
  $("turns").scrollTop = $("turns").scrollHeight;
  $("sound").pause();
  $("sound").hidden = !item.sound;
  if (item.sound) $("sound").src = item.sound;
  showAnswers();
}

function answer(verdict) {
  localStorage.setItem(keyOf(state.at), verdict);
  const left = waiting();
  show(left.find((index) => index > state.at) ?? left[0] ?? state.at);
  if (!left.length) $("save").focus();
}

function play() {
  const sound = $("sound");
  // Moving on before the sound has started rejects the promise, which is no fault.
  if (!sound.hidden) sound.paused ? sound.play().catch(() => {}) : sound.pause();
}

// An apostrophe keeps a spreadsheet from running a cell as a formula.
const cell = (value) => `"${String(value).replace(/^'*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

function save() {
  const rows = answered().map((index) => {
    const { recording, wearer, time_s, kind } = items[index];
    const cells = [recording, wearer, time_s, kind.toUpperCase(), verdictOf(index)];
    return [...cells, "person", state.reviewer, audit].map(cell).join(",");
  });
  const text = ["recording,wearer,time_s,kind,label,source,author,prompt", ...rows, ""].join("\n");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "verdicts.csv" }).click();
}

const keys = {
  y: () => answer("yes"),
  n: () => answer("no"),
  u: () => answer("unsure"),
  arrowleft: () => show(state.at - 1),
  arrowright: () => show(state.at + 1),
  p: play,
  s: save,
};
document.addEventListener("keydown", (event) => {
  const action = keys[event.key.toLowerCase()];
  if (!state.reviewer || event.ctrlKey || event.metaKey || event.altKey) return;
  // A held Enter would press an answer's button for item after item.
  if (action || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (action && !event.repeat) action();
});
for (const button of buttons) {
  button.onclick = ({ detail: clicks }) => {
    if (clicks < 2) answer(button.dataset.verdict);
    if (clicks) button.blur();  // or Space would give the next item the same answer
  };
}
$("sound").onfocus = ({ target }) => target.blur();  // the player would keep the keys to itself
$("previous").onclick = keys.arrowleft;
$("next").onclick = keys.arrowright;
$("save").onclick = save;
$("leave").onclick = () => changeReviewer("");
$("start").onsubmit = (event) => {
  event.preventDefault();
  changeReviewer($("reviewer").value);
};
addEventListener("storage", showAnswers);
showReviewer();
show(state.at);
