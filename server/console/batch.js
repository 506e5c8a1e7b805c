// Does one thing to each of many people, under a dialog that shows the progress and the failures.
import { isFatal } from "./api.js";
import { dialog } from "./dialog.js";
import { fill, h, say } from "./dom.js";
import { tally } from "./format.js";
import { actions, button } from "./widgets.js";

// Awaits `act(item)` for one item after another, until they end or the user stops it. Each has a
// `name`. Once the dialog is closed, gives the items that failed or were not reached. Without
// failures it closes by itself.
export async function runBatch(title, items, act) {
  const summary = h("p", { role: "status" });
  const progress = h("progress", { max: items.length, value: 0, "aria-label": title });
  const failures = h("ul.lines.failures", { tabindex: 0, "aria-label": "Failures" });
  const failed = [];
  let [next, stopped, close] = [0, false];
  const stop = () => (stopped = true);
  const controls = actions(button("Stop", stop));
  const closed = dialog(title, null, (closer) => {
    close = closer;
    return [summary, progress, failures, controls];
  }).then(stop);
  const report = (rest) => say(summary,
    tally({ done: next - failed.length, failed: failed.length, [rest]: items.length - next }));

  const running = new AbortController();
  addEventListener("beforeunload", (event) => event.preventDefault(), { signal: running.signal });
  for (; next < items.length && !stopped; progress.value = ++next) {
    report("to go");
    try {
      await act(items[next]);
    } catch (error) {
      failed.push(items[next]);
      failures.append(
        h("li", h("div", h("strong.name", items[next].name), h("small", error.message))));
      if (isFatal(error)) stop();
    }
  }
  running.abort();

  const left = [...failed, ...items.slice(next)];
  report("not tried");
  progress.hidden = true;
  if (left.length) fill(controls, button("Close", close, { kind: "primary" })).firstChild.focus();
  else close();
  await closed;
  return left;
}
