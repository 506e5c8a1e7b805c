// Follows server-sent events. An EventSource could not send the key, so this reads a fetch.
import { pause } from "./dom.js";

const RETRY_MILLISECONDS = [1000, 2000, 5000, 15_000];
// The server writes every ten seconds. A link that died silently never ends by itself.
const SILENCE_MILLISECONDS = 30_000;

// The server puts each event's JSON on one line.
async function read(response, onchunk, onevent) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    onchunk();
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines)
      if (line.startsWith("data:")) await onevent(JSON.parse(line.slice("data:".length)));
  }
}

async function connect({ resource, signal, onopen, onevent }) {
  const connection = new AbortController();
  const end = () => connection.abort();
  let timer;
  function expectMore() {
    clearTimeout(timer);
    timer = setTimeout(end, SILENCE_MILLISECONDS);
  }
  signal.addEventListener("abort", end, { signal: connection.signal });
  // A browser has six connections to a server, which tabs in the background must not use up.
  document.addEventListener("visibilitychange", end, { signal: connection.signal });
  try {
    expectMore();
    const response = await resource.open({}, connection.signal);
    await onopen();
    await read(response, expectMore, onevent);
  } finally {
    clearTimeout(timer);
    end();
  }
}

const shown = (signal) => new Promise((resolve) =>
  document.addEventListener("visibilitychange", resolve, { once: true, signal }));

// Connects again and again until `signal` aborts. Each time it awaits `onopen`, which is to fetch
// what was missed, and then `onevent` for each event. `onbreak` gets the error, if there was one.
export async function follow({ onopen, onbreak, ...options }) {
  const { signal } = options;
  let failures = 0;
  const opened = () => onopen().then(() => (failures = 0));
  while (!signal.aborted) {
    if (document.hidden) await shown(signal);
    const error = await connect({ ...options, onopen: opened }).catch((thrown) => thrown);
    if (signal.aborted) return;
    onbreak(error);
    await pause(RETRY_MILLISECONDS[failures++] ?? RETRY_MILLISECONDS.at(-1));
  }
}
