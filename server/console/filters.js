// A list under controls that narrow it.
import { fill, h } from "./dom.js";
import { field, select, timeInput, valuesOf } from "./forms.js";
import { problem } from "./widgets.js";

const TYPING_MILLISECONDS = 150;
const PHONE = "(max-width: 36rem)";

// A list of `names`, after the entry that stands for all of them. An address may name one that is
// gone, which must not read as all.
export const choiceOf = (name, all, names, chosen) => select(name,
  [["", all], ...[...new Set([...names, chosen])].filter(Boolean).map((each) => [each, each])],
  chosen);

export const periodFields = ({ since, until }) =>
  [field("From", timeInput("since", since)), field("Until", timeInput("until", until))];

// On a phone, labelled filters would fill the screen, so they start folded unless one is in use.
export const folded = ({ bar, values }) => h("details.advanced.folded",
  { open: !matchMedia(PHONE).matches || Object.values(values()).some(Boolean) },
  h("summary", "Filters"), bar);

// Shows `list(values, signal)` for the controls' values, and keeps them in the address that
// `place(values)` gives, so that going back returns to them. That signal aborts when the list is
// replaced or left. Gives the `bar` of controls, the `results`, values() and refresh().
export async function filtered({ controls, place, signal, list }) {
  const bar = h("div.filters", { role: "search", oninput, onchange: oninput }, controls);
  const results = h("div", { tabindex: -1 });
  let values = valuesOf(bar);
  let showing = new AbortController();
  let timer;

  async function refresh() {
    if (signal.aborted) return;
    showing.abort();
    const { signal: current } = (showing = new AbortController());
    values = valuesOf(bar);
    const from = location.hash;
    const found = await list(values, current).catch(problem);
    // A link changes the address a moment before the screen learns that it is left.
    if (current.aborted || location.hash !== from) return;
    fill(results, found);
    history.replaceState(null, "", place(values));
  }

  function oninput() {
    clearTimeout(timer);
    if (JSON.stringify(valuesOf(bar)) !== JSON.stringify(values))
      timer = setTimeout(refresh, TYPING_MILLISECONDS);
  }

  signal.throwIfAborted();
  signal.addEventListener("abort", () => showing.abort());
  fill(results, await list(values, showing.signal));
  return { bar, results, values: () => values, refresh };
}
