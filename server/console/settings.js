// A collection's policy, and its deletion.
import { askToErase } from "./dialog.js";
import { h } from "./dom.js";
import { headcount, odds } from "./format.js";
import { checkbox, field, form, input, numberInput, select, textArea } from "./forms.js";
import { HOME, go } from "./router.js";
import { actions, advanced, button, card, toast } from "./widgets.js";

const RATES = [0.1, 0.01, 0.001, 0.0001, 0.00001, 0.000001];

const LIVENESS = [
  ["off", "Do not check"],
  ["report", "Check, but name anyone"],
  ["require", "Name only live faces"],
];

export const LIVENESS_LIMITS = "This stops printed photos whose edges are in view, but often " +
  "not a print or a screen that fills the picture, nor a mask, and it refuses some real faces.";

const daysInput = (name, value, placeholder) =>
  numberInput(name, { min: 0, max: 36500, step: "any", value, placeholder });

function matchingCard(collection) {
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
  return card("Matching",
    field("Strangers that may be named",
      select("rate", rates.map((rate) => [rate, odds(rate)]), current),
      "A smaller share names fewer strangers, and misses more of your own people."),
    // A fixed threshold overrides the choice above, so it is never out of sight.
    collection.input === "photo" ? advanced(collection.threshold != null, expert) : expert);
}

const livenessCard = (collection) => card("Liveness",
  field("Faces that may be a photo", select("liveness", LIVENESS, collection.liveness),
    LIVENESS_LIMITS),
  field("Least liveness that passes",
    numberInput("liveness_threshold",
      { min: 0, max: 1, step: "any", required: true, value: collection.liveness_threshold }),
    "From 0 to 1. Higher stops more photos, and refuses more real faces. To choose it, try both " +
    "with your own camera under Identify."));

const privacyCard = (collection) => card("Privacy",
  collection.input !== "matrix" && field("Consent text",
    textArea("consent_text", collection.consent_text, { maxlength: 4000 }),
    "What an invited person must agree to before adding a face. Left empty, a plain one is shown."),
  field("Days until an expired person is erased",
    daysInput("erase_expired_days", collection.erase_expired_days, "Never"),
    "They are erased for good, and so is anyone who expired that long ago already."),
  field("Days to keep sightings",
    daysInput("sighting_days", collection.sighting_days || null, "Keep none"),
    "A sighting is who came before a camera and when, with a picture of the face, strangers " +
    "included. Older ones are erased."));

// Sends only what was changed, so that it undoes no one else's change.
const policyForm = (collection) => form({
  fields: [
    matchingCard(collection),
    collection.input === "photo" && livenessCard(collection),
    privacyCard(collection),
  ],
  action: "Save",
  async submit(_, { rate, ...changes }) {
    if (rate) changes.false_match_rate = Number(rate);
    if (changes.sighting_days === null) changes.sighting_days = 0;
    await collection.resource.patch(changes);
    toast("Saved");
  },
});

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
  policyForm(collection),
  card("Delete the collection",
    h("p.muted", "Erases its people and faces, and the keys confined to it."),
    actions(button("Delete", () => erase(collection), { kind: "risky", icon: "trash" }))));
