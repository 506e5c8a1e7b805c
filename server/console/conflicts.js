// Stored faces that enrolment would refuse, and names that are probably one person.
import { conflictCard } from "./conflict.js";
import { fill, h, say } from "./dom.js";
import { count } from "./format.js";
import { button, emptyState, problem } from "./widgets.js";

const namesOf = ({ identity, other_identity }) => [identity, other_identity].filter(Boolean);

// Two names that are one person can come twice, once from each side.
const keyOf = (conflict) => JSON.stringify(conflict.kind === "same_person"
  ? namesOf(conflict).sort()
  : [conflict.kind, conflict.face, ...namesOf(conflict)]);

export function conflictsTab({ collection, signal, recount }) {
  const shown = new Map();
  const summary = h("p.muted", { role: "status", tabindex: -1 });
  const progress = h("progress", { "aria-label": "Checking" });
  const [list, outcome] = [h("ul.stack"), h("div.slot")];
  const again = button("Check again", check, { icon: "flip" });
  let running, failure;

  function report() {
    const found = shown.size ? count(shown.size, "conflict") : "";
    say(summary, running ? `Checking every face… ${found && `${found} so far`}` : found);
    progress.hidden = !running;
    again.disabled = Boolean(running);
    fill(outcome, failure ? problem(failure) : !running && !shown.size &&
      emptyState("check", "No conflicts", collection.descriptor === "network"
        ? "Every face is clear enough and fits its name, and no one seems to have two names."
        : "Every face is clear enough. A choice under Advanced leaves names unchecked."));
  }

  function add(conflict) {
    if (shown.has(keyOf(conflict))) return;
    const card = conflictCard(collection, conflict, (change) => settle(conflict, change));
    shown.set(keyOf(conflict), { conflict, card: list.appendChild(card) });
  }

  function remove(unwanted) {
    for (const [key, { conflict, card }] of shown) {
      if (!unwanted(conflict)) continue;
      card.remove();
      shown.delete(key);
    }
  }

  // A later check takes over from an earlier one.
  async function check() {
    const found = (running = new Set());
    failure = null;
    let cursor;
    do {
      report();
      const page = await collection.resource.at("conflicts").get({ cursor }).catch((e) => e);
      if (running !== found || signal.aborted) return;
      if (page instanceof Error) failure = page;
      for (const conflict of page.conflicts ?? []) {
        found.add(keyOf(conflict));
        add(conflict);
      }
      cursor = page.next_cursor;
    } while (cursor);
    if (!failure) remove((conflict) => !found.has(keyOf(conflict)));
    running = null;
    report();
  }

  // A check reads every face, so it is repeated only if the change may bear on other entries.
  function settle(settled, { face, name, unchecked }) {
    const isVoid = (other) => namesOf(other).includes(name) ||
      [other.face, other.other_face].includes(face ?? null);
    const isRelated = (other) => other.kind !== "low_quality" &&
      namesOf(other).some((each) => namesOf(settled).includes(each));
    const inDoubt = [...shown.values()].some(({ conflict }) =>
      conflict !== settled && (isVoid(conflict) || isRelated(conflict)));
    // One face stands for the two names, whose other faces may match too.
    const mayRemain = unchecked || (settled.kind === "same_person" && face);
    remove(isVoid);
    recount();
    if (running || mayRemain || inDoubt) check();
    else report();
    summary.focus({ preventScroll: true });
  }

  check();
  return h("div.stack", h("div.toolbar", summary, again), progress, outcome, list);
}
