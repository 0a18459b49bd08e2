const $ = (id) => document.getElementById(id);
const { audit, questions, wearerName, items } = JSON.parse($("data").textContent);
const buttons = document.querySelectorAll("[data-verdict]");
const state = { at: 0, reviewer: "", verdicts: {}, ...JSON.parse(localStorage.getItem(audit)) };

const keep = () => localStorage.setItem(audit, JSON.stringify(state));

function turnElement([speaker, text]) {
  const line = document.createElement("p");
  const name = Object.assign(document.createElement("b"), { textContent: speaker });
  line.classList.toggle("wearer", speaker === wearerName);
  line.append(name, text);
  return line;
}

function show(index) {
  state.at = Math.max(0, Math.min(index, items.length - 1));
  keep();
  const item = items[state.at];
  const answered = Object.keys(state.verdicts).length;
  Object.assign($("progress"), { max: items.length, value: answered });
  $("count").textContent = `${answered} of ${items.length} answered`;
  $("place").textContent =
    `Item ${state.at + 1} · ${item.kind.toUpperCase()} · ${item.recording} at ${item.time_s} s`;
  $("question").textContent = questions[item.kind];
  $("turns").replaceChildren(...item.turns.map(turnElement));
  if (!item.turns.length) $("turns").textContent = "There is no transcript here.";
  $("turns").scrollTop = $("turns").scrollHeight;
  $("sound").pause();
  $("sound").hidden = !item.sound;
  if (item.sound) $("sound").src = item.sound;
  for (const button of buttons) {
    button.setAttribute("aria-pressed", button.dataset.verdict === state.verdicts[state.at]);
  }
}

function answer(verdict) {
  state.verdicts[state.at] = verdict;
  const waiting = [...items.keys()].filter((index) => !state.verdicts[index]);
  show(waiting.find((index) => index > state.at) ?? waiting[0] ?? state.at);
  if (!waiting.length) $("save").focus();
}

function play() {
  const sound = $("sound");
  // Moving on before the sound has started rejects the promise, which is no fault.
  if (!sound.hidden) sound.paused ? sound.play().catch(() => {}) : sound.pause();
}

// An apostrophe keeps a spreadsheet from running a cell as a formula.
const cell = (value) => `"${String(value).replace(/^'*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

function save() {
  $("reviewer").value = state.reviewer.trim();
  if (!$("reviewer").reportValidity()) return;
  const rows = Object.entries(state.verdicts).map(([index, verdict]) => {
    const { recording, wearer, time_s, kind } = items[index];
    const cells = [recording, wearer, time_s, kind.toUpperCase(), verdict];
    return [...cells, "person", state.reviewer.trim(), audit].map(cell).join(",");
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
  if (event.target === $("reviewer")) {
    if (event.key === "Enter") event.target.blur();
  } else if (action && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    action();
  }
});
for (const button of buttons) button.onclick = () => answer(button.dataset.verdict);
$("previous").onclick = keys.arrowleft;
$("next").onclick = keys.arrowright;
$("save").onclick = save;
$("reviewer").value = state.reviewer;
$("reviewer").oninput = ({ target }) => {
  state.reviewer = target.value;
  keep();
};
show(state.at);
