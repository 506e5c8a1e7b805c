// Shows how a choice of method would fare beside the serving one, and asks whether to go on.
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, people, percent } from "./format.js";
import { notice } from "./widgets.js";

const ROWS = { known_named: "Known faces named", strangers_named: "Strangers wrongly named" };

const cell = (share) => h("td", share == null ? h("small", "Not measured") : percent(share));

const table = ({ serving, proposed }) => h("table.comparison",
  h("tr", h("td"), ["Now", "Your choice"].map((title) => h("th", { scope: "col" }, title))),
  Object.entries(ROWS).map(([rate, title]) =>
    h("tr", h("th", { scope: "row" }, title), cell(serving?.[rate]), cell(proposed[rate]))));

// A difference too small to show in the table is no cause for a warning.
const exceeds = (a, b) => a != null && b != null && a > b && percent(a) !== percent(b);

function warning({ serving, proposed }) {
  const faults = [
    exceeds(serving?.known_named, proposed.known_named) && "fewer known faces",
    exceeds(proposed.strangers_named, serving?.strangers_named) && "more strangers",
  ].filter(Boolean);
  if (faults.length) return `Your choice is worse: it would name ${faults.join(" and ")}.`;
  return proposed.known_named === 0 && "Your choice named none of the known faces.";
}

// Gives the server's preview of the training `fields`, or the reason why it is `unmeasured`.
export const compare = (collection, fields) =>
  collection.resource.at("preview").post(fields).catch((error) => {
    if (error.code !== "too_few_faces") throw error;
    return { unmeasured: error.message };
  });

// Calls `replace` only if the owner confirms. Gives what it gave, or nothing.
export function askToReplace(collection, { unmeasured, ...preview }, replace) {
  const caution = unmeasured
    ? "There are too few faces to tell whether your choice is better or worse."
    : warning(preview);
  return ask({
    title: "Replace the model?",
    text: !unmeasured && `An estimate from ${count(preview.faces, "face")} of ` +
      `${people(preview.identities)} in this collection. ` +
      "Nothing has changed yet.",
    fields: [
      !unmeasured && table(preview),
      caution && notice(caution, "warn"),
      unmeasured && h("small", unmeasured),
      !unmeasured && collection.threshold != null &&
        h("small", "Both were measured without the fixed threshold in Settings."),
    ],
    action: caution ? "Replace anyway" : "Replace",
    kind: caution ? "danger" : "primary",
    submit: replace,
  });
}
