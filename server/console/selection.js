// Selects people, and changes them all at once.
import { runBatch } from "./batch.js";
import { ask, askToErase } from "./dialog.js";
import { h, say } from "./dom.js";
import { number, people } from "./format.js";
import { field, input } from "./forms.js";
import { RESTORING, SUSPENDING, expiryField, groupPicker, shownName } from "./record.js";
import { actions, button, someNames, toast } from "./widgets.js";

// To delete more than this many, the owner types their number.
const FEW = 5;

function askGroups({ title, who, action, picker, combine }) {
  return ask({
    title,
    fields: [who, picker.element],
    action,
    submit() {
      const chosen = picker.chosen();
      if (!chosen.length) throw new Error("Choose a group first.");
      // The list may be old, and the server takes a person's groups only as a whole.
      return async (resource) =>
        resource.patch({ groups: combine((await resource.get()).groups, chosen) });
    },
  });
}

const patching = (fields) => (resource) => resource.patch(fields);

// Each asks about the `chosen` people, and gives what to do with a person's resource, or nothing.
const CHANGES = {
  "Add to a group": ({ whom, who, groups }) => askGroups({
    title: `Add ${whom} to a group`, who, action: "Add", picker: groupPicker(groups),
    combine: (own, chosen) => [...new Set([...own, ...chosen])],
  }),
  "Remove from a group": ({ whom, who, chosen }) => {
    const theirs = chosen.flatMap((person) => person.groups).sort();
    if (!theirs.length) return toast("None of them is in a group.");
    return askGroups({
      title: `Remove ${whom} from a group`, who, action: "Remove",
      picker: groupPicker(theirs, { allowsNew: false }),
      combine: (own, unwanted) => own.filter((name) => !unwanted.includes(name)),
    });
  },
  Suspend: ({ whom, who }) => ask({
    title: `Suspend ${whom}?`, text: SUSPENDING, fields: who, action: "Suspend",
    submit: () => patching({ enabled: false }),
  }),
  Restore: ({ whom, who }) => ask({
    title: `Restore ${whom}?`, text: RESTORING, fields: who, action: "Restore",
    submit: () => patching({ enabled: true }),
  }),
  "Set an expiry": ({ whom, who }) => ask({
    title: `Set an expiry for ${whom}`, fields: [who, expiryField()], action: "Save",
    submit: ({ expires_at = null }) => patching({ expires_at }),
  }),
  Delete: ({ whom, who, chosen: { length } }) => askToErase({
    title: `Delete ${whom}?`,
    text: "They and all their faces will be erased for good.",
    fields: [who, length > FEW &&
      field(["Type ", h("code", length), " to confirm"], input("typed", { inputmode: "numeric" }))],
    submit({ typed }) {
      if (length > FEW && typed !== String(length)) throw new Error("That is not their number.");
      return (resource) => resource.delete();
    },
  }),
};

// The result has the `bar` of actions, which shows while anyone is selected; tick(person), a box
// for their tile; and select(people). `onchange` gets those whom a change failed or did not reach.
export function selection({ collection, groups, onchange }) {
  const selected = new Map();
  const summary = h("strong", { role: "status", tabindex: -1 });
  const bar = h("div.selection", { role: "group", "aria-label": "The selection", hidden: true },
    h("div.toolbar", summary, button("Clear", () => select([]), { kind: "quiet" })),
    actions(Object.keys(CHANGES).map((label) =>
      button(label, () => change(label), { kind: label === "Delete" ? "risky" : "" }))));

  function report() {
    bar.hidden = !selected.size;
    say(summary, `${number(selected.size)} selected`);
  }

  function select(some) {
    selected.clear();
    for (const person of some) selected.set(person.name, person);
    for (const box of document.querySelectorAll(".tick input"))
      box.checked = selected.has(box.value);
    report();
    if (selected.size) summary.focus({ preventScroll: true });
  }

  const tick = (person) => h("label.tick", h("input", {
    type: "checkbox",
    value: person.name,
    checked: selected.has(person.name),
    "aria-label": `Select ${shownName(person)}`,
    onchange({ target }) {
      if (target.checked) selected.set(person.name, person);
      else selected.delete(person.name);
      report();
    },
  }));

  async function change(label) {
    const chosen = [...selected.values()];
    const whom = people(chosen.length);
    const who = someNames(chosen.map(shownName));
    const act = await CHANGES[label]({ chosen, whom, who, groups: groups() });
    if (!act) return;
    const left = await runBatch(label, chosen,
      ({ name }) => act(collection.resource.at("identities", name)));
    const done = people(chosen.length - left.length);
    toast(label === "Delete" ? `Deleted ${done}` : `Changed ${done}`);
    onchange(left);
  }

  return { bar, tick, select };
}
