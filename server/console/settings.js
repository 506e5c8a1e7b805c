// A collection's policy, and its deletion.
import { askToErase } from "./dialog.js";
import { h } from "./dom.js";
import { headcount, odds } from "./format.js";
import { checkbox, field, form, input, numberInput, select } from "./forms.js";
import { HOME, go } from "./router.js";
import { actions, advanced, button, card, toast } from "./widgets.js";

const RATES = [0.1, 0.01, 0.001, 0.0001, 0.00001, 0.000001];

function policyForm(collection) {
  const current = collection.false_match_rate;
  const rates = [...new Set([...RATES, current])].sort((a, b) => b - a);
  const expert = [
    field("Fixed threshold",
      numberInput("threshold",
        { min: 0, step: "any", placeholder: "Calibrated", value: collection.threshold }),
      "A distance to use instead. Automatic training rests while it is set."),
    checkbox("auto_train", collection.auto_train, "Train automatically",
      "Keeps the model up to date as people come and go."),
  ];
  return form({
    fields: [
      field("Strangers that may be named",
        select("rate", rates.map((rate) => [rate, odds(rate)]), current),
        "A smaller share names fewer strangers, and misses more of your own people."),
      // A fixed threshold overrides the choice above, so it is never out of sight.
      collection.input === "photo" ? advanced(collection.threshold != null, expert) : expert,
    ],
    action: "Save",
    async submit({ rate, threshold = null, auto_train }) {
      await collection.resource.patch({ false_match_rate: Number(rate), threshold, auto_train });
      toast("Saved");
    },
  });
}

async function erase(collection) {
  const erased = await askToErase({
    title: "Delete this collection?",
    text: `All of it will be erased for good: ${headcount(collection)}.`,
    fields: field(["Type ", h("code", collection.name), " to confirm"], input("name")),
    submit({ name }) {
      if (name !== collection.name) throw new Error("That is not this collection's name.");
      return collection.resource.delete();
    },
  });
  if (!erased) return;
  toast(`Deleted ${collection.name}`);
  go(HOME);
}

export const settingsTab = ({ collection }) => h("div.split",
  card("Matching", policyForm(collection)),
  card("Delete the collection",
    h("p.muted", "Erases its people and faces, and the keys confined to it."),
    actions(button("Delete", () => erase(collection), { kind: "risky", icon: "trash" }))));
