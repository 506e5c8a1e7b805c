// One person: their faces, and renaming and erasing.
import { ask, askToErase } from "./dialog.js";
import { h } from "./dom.js";
import { eraseFace, moveFace } from "./face.js";
import { count, day, moment } from "./format.js";
import { field, personInput } from "./forms.js";
import { icon } from "./icons.js";
import { paged } from "./paged.js";
import { storedCrop } from "./pictures.js";
import { go, placeIn, reload } from "./router.js";
import { button, card, emptyState, heading, linkButton, toast } from "./widgets.js";

async function rename(collection, person, resource) {
  const answer = await ask({
    title: "Rename",
    fields: field("Name", personInput({ value: person.name, required: true })),
    action: "Rename",
    submit: ({ name = "" }) => resource.patch({ name }).catch((error) => {
      if (error.code !== "identity_exists") throw error;
      return { taken: name };
    }),
  });
  const renamed = answer?.taken ? await merge(person, resource, answer.taken) : answer;
  if (renamed) location.replace(placeIn(collection.name, "people", { name: renamed.name }));
}

const merge = (person, resource, name) => ask({
  title: "Merge the two?",
  text: [h("b.name", name), " is enrolled already. If this is the same person, the faces of ",
    h("b.name", person.name), " can move there. That cannot be undone."],
  action: "Merge",
  submit: () => resource.patch({ name, merge: true }),
});

async function erase(collection, person, resource) {
  const erased = await askToErase({
    title: "Delete this person?",
    text: [h("b.name", person.name),
      ` and ${count(person.faces, "face")} will be erased for good.`],
    submit: resource.delete,
  });
  if (!erased) return;
  toast(["Deleted ", h("bdi", person.name)]);
  go(placeIn(collection.name, "people"));
}

function tile(collection, face) {
  const tool = (label, name, act) =>
    button(null, async () => (await act(collection, face)) && reload(),
      { kind: "quiet.square", icon: name, title: label, "aria-label": label });
  return h("li.portrait",
    storedCrop(collection, face.id, `A face of ${face.identity}`),
    h("div.caption",
      h("small", { title: moment(face.created_at) }, day(face.created_at)),
      h("div", tool("Move this face", "move", moveFace),
        tool("Delete this face", "trash", eraseFace))));
}

export async function personPage({ collection, name }) {
  const resource = collection.resource.at("identities", name);
  const person = await resource.get();
  return [
    h("a.back", { href: placeIn(collection.name, "people") }, icon("back"), "All people"),
    heading(h("h2.name", person.name),
      `${count(person.faces, "face")} · since ${day(person.created_at)}`,
      collection.input !== "matrix" &&
        linkButton("Add faces", placeIn(collection.name, "enrol", { name }), { icon: "add" }),
      button("Rename", () => rename(collection, person, resource), { icon: "edit" }),
      button("Delete", () => erase(collection, person, resource),
        { kind: "risky", icon: "trash" })),
    await paged({
      resource: collection.resource.at("faces"),
      query: { identity: person.name },
      member: "faces",
      list: h("ul.portraits"),
      render: (face) => tile(collection, face),
      empty: emptyState("person", "No faces", "This person cannot be recognised without one."),
    }),
    person.metadata && card("Metadata", h("pre", JSON.stringify(person.metadata, null, 2))),
  ];
}
