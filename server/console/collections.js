// The first screen: the collections, and a way to make one.
import { api } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { headcount } from "./format.js";
import { checkbox, choices, field, form, input, numberInput, row } from "./forms.js";
import { paged } from "./paged.js";
import { probe } from "./probe.js";
import { go, placeIn } from "./router.js";
import { LIVENESS_LIMITS } from "./settings.js";
import { badge, button, emblem, emptyState, heading } from "./widgets.js";

export const INPUTS = {
  photo: { icon: "photo", title: "Photos", text: "Any photo. The faces are found for you." },
  crop: { icon: "crop", title: "Crops", text: "Faces already cut out, as from a kiosk." },
  matrix: {
    icon: "matrix", title: "Matrices", text: "Your own embeddings, sent through the API.",
    advanced: true,
  },
};

const NAME_RULE = "Letters and digits, and after the first also dots, dashes and underscores.";

const nameInput = (attributes) => input("name", {
  required: true, pattern: "\\s*[A-Za-z0-9][\\w.\\-]{0,63}\\s*", title: NAME_RULE, ...attributes,
});

function doorFields() {
  const offer = h("div.slot");
  const door = checkbox("door", false, "It is for a door", "Being named will let someone in.");
  door.addEventListener("change", ({ target }) => fill(offer,
    target.checked && checkbox("live", true, "Name only live faces", LIVENESS_LIMITS)));
  return [door, offer];
}

async function create() {
  const extras = {
    photo: doorFields(),
    matrix: row(
      field("Rows", numberInput("rows", { min: 1, required: true, placeholder: 512 })),
      field("Columns", numberInput("columns", { min: 1, required: true, value: 1 }))),
  };
  const extra = h("div.slot", extras.photo);
  const kinds = choices("What will you send?", "input", INPUTS);
  kinds.addEventListener("change", ({ target }) => fill(extra, extras[target.value]));
  const created = await ask({
    title: "New collection",
    fields: [field("Name", nameInput({ placeholder: "staff" }), NAME_RULE), kinds, extra],
    action: "Create",
    submit: ({ name, input, rows, columns, live }) => api.at("collections", name)
      .put({ input, size: rows && [rows, columns], liveness: live ? "require" : undefined }),
  });
  if (created) go(placeIn(created.name));
}

const tile = (collection) => h("li", h("a.card.collection", { href: placeIn(collection.name) },
  emblem(INPUTS[collection.input].icon),
  badge(INPUTS[collection.input].title),
  h("h2", collection.name),
  h("p.muted", headcount(collection))));

export async function collectionsScreen() {
  const createButton = (label) => button(label, create, { kind: "primary", icon: "add" });
  const empty = emptyState("collections", "Start with a collection",
    "A collection holds the people to recognise, such as your staff or members. " +
    "Create one, enrol a few faces, and ask who is in a photo.",
    createButton("Create a collection"));
  const content = await paged({
    resource: api.at("collections"), member: "collections", list: h("ul.collections"),
    render: tile, empty,
  });
  return [
    heading(h("h1", "Collections"), "Each has its own people and settings.",
      content !== empty && createButton("New collection")),
    content,
  ];
}

// For a key that may not list them.
export const openByNameScreen = () => h("div.welcome",
  emblem("collections"),
  h("div", h("h1", "Open a collection"),
    h("p.muted", "This key cannot list them, so type the name.")),
  h("div.card", form({
    fields: field("Collection", nameInput({ autofocus: true })),
    action: "Open",
    submit: ({ name }) => probe(name).then(() => go(placeIn(name))),
  })));
