// One person: their faces and their record, and renaming, exporting and erasing.
import { historyCard } from "./audit.js";
import { ask, askToErase } from "./dialog.js";
import { h } from "./dom.js";
import { eraseFace, moveFace } from "./face.js";
import { download } from "./files.js";
import { count, day, moment } from "./format.js";
import { field, personInput } from "./forms.js";
import { icon } from "./icons.js";
import { invitationsCard } from "./links.js";
import { metadataCard } from "./metadata.js";
import { paged } from "./paged.js";
import { storedCrop } from "./pictures.js";
import { groupNames, recordCard, shownName } from "./record.js";
import { go, personPlace, placeIn, reload } from "./router.js";
import { attempt, button, heading, linkButton, notice, toast, toolButton } from "./widgets.js";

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
  if (renamed) location.replace(personPlace(collection.name, renamed.name));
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
    toolButton(label, name, async () => (await act(collection, face)) && reload());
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
  const [groups, { invitations }] =
    await Promise.all([groupNames(collection), resource.at("invitations").get()]);
  const [faces, history] = await Promise.all([
    paged({
      resource: collection.resource.at("faces"),
      query: { identity: person.name },
      member: "faces",
      list: h("ul.portraits"),
      render: (face) => tile(collection, face),
      empty: notice("This person cannot be recognised until they have a face."),
    }),
    historyCard(collection, person, invitations),
  ]);
  const hasPictures = collection.input !== "matrix";
  const save = () => download(resource.at("export"), {}, `${person.name}.json`);
  return [
    h("a.back", { href: placeIn(collection.name, "people") }, icon("back"), "All people"),
    heading(h("h2.name", shownName(person)),
      [shownName(person) !== person.name && [h("bdi", person.name), " · "],
        `${count(person.faces, "face")} · since ${day(person.created_at)}`],
      hasPictures &&
        linkButton("Add faces", placeIn(collection.name, "enrol", { name }), { icon: "add" }),
      hasPictures && collection.sighting_days > 0 && linkButton("Visits",
        placeIn(collection.name, "sightings", { identity: person.name }), { icon: "sightings" }),
      button("Rename", () => rename(collection, person, resource), { icon: "edit" }),
      button("Export", attempt(save),
        { icon: "download", title: "Download everything that is held on this person" }),
      button("Delete", () => erase(collection, person, resource),
        { kind: "risky", icon: "trash" })),
    h("div", faces),
    h("div.split.even",
      h("div.stack", recordCard(person, resource, groups), metadataCard(person, resource)),
      h("div.stack", hasPictures && invitationsCard(collection, person, resource, invitations),
        history)),
  ];
}
