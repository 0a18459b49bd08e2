const ROW_S = 0.2, HORIZONS = 10;
const CLASS = { background: 0, wearer: 1, others: 2 };
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function unpack(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

const data = JSON.parse(byId("data").textContent);
const now = unpack(data.now), probs = unpack(data.probs);
const faces = data.faces && unpack(data.faces.values);
const scores = Object.entries(data.scores).map(([kind, { values, open }]) => (
  { kind, values: unpack(values), open: unpack(open) }
));

const cutoff = (row) => data.firstCutoff + row * ROW_S;
const duration = cutoff(data.rows - 1);
// The newest row whose cutoff has passed: -1 before the first. Browsers round the time that is set.
const rowAt = (time) => clamp(Math.floor((time - data.firstCutoff) / ROW_S + 0.01), -1, data.rows - 1);
const chance = (row, step, name) => row < 0 ? 0 : probs[(row * HORIZONS + step) * 3 + CLASS[name]] / 100;
// A model that does not say who speaks now is shown by what it expected a row before.
const activity = (row, name) => data.perceived ? now[row * 2 + CLASS[name] - 1] / 100 : chance(row - 1, 0, name);

// `#t=70`, `#t=1:10`, `#t=0:01:10.4` or `#t=1m10s`, in seconds; NaN for any other address.
function addressTime(hash) {
  const text = new URLSearchParams(hash.slice(1)).get("t")?.replace(/^npt:|,.*/g, "") ?? "";
  const parts = text.match(/^(?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s?)?$/)?.slice(1) ?? text.split(":");
  return text ? parts.reduce((seconds, part) => 60 * seconds + Number(part ?? 0), 0) : NaN;
}

function clockText(time, decimals) {
  const rounded = Number(time.toFixed(decimals));
  const seconds = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return `${Math.floor(rounded / 60)}:${seconds}`;
}
