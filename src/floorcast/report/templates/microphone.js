// The page plays the agent's part without a voice: it holds the floor for a while after each entry.
import { connect } from "./floorcast.js";

const TURN_S = 4;
const SHOWN_DECISIONS = 12;
const REASONS = {
  forecast: "by the forecast",
  silence: "after the longest wait",
  overlap: "as you went on talking",
  resumed: "as you went on",
};
const $ = (id) => document.getElementById(id);
let call, context, microphone, speaksUntil;

function setSpeaking(until) {
  speaksUntil = until;
  call.speaking(until !== null);
  $("state").textContent = until === null ? "Listening to you" : "The agent would be speaking";
  $("state").className = until === null ? "" : "speaking";
}

function note({ action, time_s, reason }) {
  const item = document.createElement("li");
  const verb = action === "enter" ? "Answers" : "Stops";
  item.textContent = `${time_s.toFixed(1)} s: ${verb} ${REASONS[reason] ?? `(${reason})`}`;
  $("decisions").prepend(item);
  $("decisions").children[SHOWN_DECISIONS]?.remove();
}

function show(message) {
  if (!call) return;
  if ("others_now" in message) {
    $("clock").textContent = `${message.time_s.toFixed(1)} s`;
    $("you").value = message.others_now;
    $("enter").value = speaksUntil === null && message.reason === "waiting" ? message.probability : 0;
    $("yield").value = speaksUntil !== null && message.others_now > 0.5 ? message.yield : 0;
  }
  if (message.action !== "hold") {
    note(message);
    setSpeaking(message.action === "enter" ? message.time_s + TURN_S : null);
  } else if (speaksUntil !== null && message.time_s >= speaksUntil) {
    setSpeaking(null);
  }
}

async function start() {
  if (!navigator.mediaDevices) throw new Error("Browsers give the microphone only to localhost or over HTTPS.");
  microphone = await navigator.mediaDevices.getUserMedia({ audio: true });
  context = new AudioContext();
  await context.audioWorklet.addModule("capture.js");
  const own = await connect(location.href, {
    sample_rate: context.sampleRate,
    encoding: "f32",
    preset: $("preset").value,
    token: $("token").value,
    onMessage: show,
    onError: (error) => ($("problem").textContent = error),
  }).catch((error) => {
    $("token-field").hidden = false;
    throw new Error(`${error.message} If it has a token, give that here.`);
  });
  call = own;
  call.closed.then(() => call === own && stop("The server closed the call."));
  const capture = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit", numberOfOutputs: 0 });
  capture.port.onmessage = ({ data }) => call === own && call.sound(data);
  context.createMediaStreamSource(microphone).connect(capture);
  $("decisions").replaceChildren();
  setSpeaking(null);
}

function stop(problem = "") {
  if (!problem) call?.end();
  microphone?.getTracks().forEach((track) => track.stop());
  context?.close();
  call = context = microphone = undefined;
  for (const meter of document.querySelectorAll("meter")) meter.value = 0;
  $("state").textContent = "The microphone is off";
  $("state").className = "";
  $("problem").textContent = problem;
  $("start").textContent = "Start";
  $("preset").disabled = false;
}

$("start").onclick = async () => {
  if (call) return stop();
  $("start").disabled = $("preset").disabled = true;
  $("problem").textContent = "";
  try {
    await start();
    $("start").textContent = "Stop";
  } catch (error) {
    stop(error.name === "NotAllowedError" ? "The browser was not allowed to use the microphone." : error.message);
  }
  $("start").disabled = false;
};
