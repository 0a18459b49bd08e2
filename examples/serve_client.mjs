// Send a call to `floorcast serve`, and print when the agent would start and stop. Needs Node 22.
//
//   ffmpeg -i call.wav -ac 2 -ar 8000 -f mulaw call.ulaw
//   node serve_client.mjs call.ulaw [ws://127.0.0.1:8765]
import { readFileSync } from "node:fs";

const [file, server = "ws://127.0.0.1:8765"] = process.argv.slice(2);
const query = new URLSearchParams({ sample_rate: 8000, channels: 2, encoding: "mulaw" });
if (process.env.FLOORCAST_TOKEN) query.set("token", process.env.FLOORCAST_TOKEN);
const socket = new WebSocket(`${server}/v1/stream?${query}`);

socket.onopen = () => {
  // A live agent sends each 20-ms frame as it comes: the caller's sample, then its own.
  const sound = readFileSync(file);
  for (let at = 0; at < sound.length; at += 320) socket.send(sound.subarray(at, at + 320));
  socket.send(JSON.stringify({ end: true }));
};

socket.onmessage = ({ data }) => {
  const { error, action, time_s, reason } = JSON.parse(data);
  if (error) console.error(error);
  else if (action !== "hold") console.log(`${time_s.toFixed(2)} s  ${action} (${reason})`);
};

socket.onerror = () => {
  console.error(`${server} is not there, or refused the call`);
  process.exitCode = 1;
};
