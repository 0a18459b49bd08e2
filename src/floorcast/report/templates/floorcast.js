// A client for `floorcast serve`. It runs in browsers and in Node 22, and needs nothing else.

/**
 * Open one call. `onMessage` gets each row and each decision between rows.
 * The rest of the options are the address's query: sample_rate, channels, encoding, token and so on.
 */
export function connect(server, { onMessage, onError = console.error, ...query }) {
  const address = new URL("v1/stream", server);
  address.protocol = address.protocol.replace("http", "ws");
  address.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const socket = new WebSocket(address);
  const tell = (message) => socket.send(JSON.stringify(message));
  const closed = new Promise((resolve) => socket.addEventListener("close", resolve));
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.error) onError(message.error);
    else onMessage(message);
  };
  return new Promise((resolve, reject) => {
    socket.onerror = () => reject(new Error("The server is not there, or refused the call."));
    socket.onopen = () =>
      resolve({
        closed,
        sound: (samples) => socket.send(samples),
        speaking: (speaking) => tell({ speaking }),
        words: (words, options) => tell({ words, ...options }),
        policy: (policy) => tell({ policy }),
        end: () => (tell({ end: true }), closed),
      });
  });
}
