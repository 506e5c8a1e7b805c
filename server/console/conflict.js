// One conflict: what is wrong, the faces that show it, and the ways to settle it.
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { eraseFace, moveFace } from "./face.js";
import { choices } from "./forms.js";
import { picture, storedCrop } from "./pictures.js";
import { personPlace } from "./router.js";
import { actions, button, toast } from "./widgets.js";

const OTHERS_SHOWN = 3;

// Each gives a title and a sentence, from links to the two people.
const WORDS = {
  low_quality: (own, _, message) =>
    ["A poor picture", ["This face of ", own, " would not be enrolled now. ", message]],
  face_mismatch: (own) =>
    ["Perhaps someone else", ["This face does not resemble the other faces of ", own, "."]],
  face_of_other_person: (own, other) =>
    ["Probably the wrong name", ["This face is enrolled as ", own, ", but matches ", other, "."]],
  same_person: (own, other) =>
    ["Probably one person", ["The faces of ", own, " and ", other, " match each other."]],
};

// Gives the name that is gone, or nothing.
function merge(collection, { identity, other_identity }) {
  const names = [identity, other_identity];
  return ask({
    title: "Merge the two?",
    text: "The name that stays gets all the faces. That cannot be undone.",
    fields: choices("The name that stays", "stays",
      names.map((name) => ({ icon: "person", title: h("bdi", name) }))),
    action: "Merge",
    async submit({ stays }) {
      const [name, gone] = [names[stays], names[1 - stays]];
      await collection.resource.at("identities", gone).patch({ name, merge: true });
      toast(["Merged into ", h("bdi", name)]);
      return gone;
    },
  });
}

const figure = (caption, ...pictures) =>
  h("figure", h("div", pictures), h("figcaption", h("small", caption)));

// Asks for them only once the first nears the window, since the list may be long.
function otherFaces(collection, { identity, face }) {
  const first = picture(async () => {
    const { faces } = await collection.resource.at("faces")
      .get({ identity, limit: OTHERS_SHOWN + 1 });
    const [one, ...rest] = faces.filter(({ id }) => id !== face).slice(0, OTHERS_SHOWN);
    first.after(...rest.map(({ id }) => storedCrop(collection, id)));
    return one && collection.resource.at("faces", one.id, "image").get();
  });
  return figure(["Others of ", h("bdi", identity)], first);
}

// `onchange` gets the `face` that has left its person, or the `name` that is no more. It is
// `unchecked` if the face went to someone whom it is not known to match.
export function conflictCard(collection, conflict, onchange) {
  const { kind, identity, face, other_identity, other_face, message } = conflict;
  const link = (name) =>
    name && h("a.name", { href: personPlace(collection.name, name) }, name);
  const [title, sentence] = WORDS[kind](link(identity), link(other_identity), message);
  const stored = { id: face, identity };
  const erase = async () => (await eraseFace(collection, stored)) && onchange({ face });
  async function move() {
    const to = await moveFace(collection, stored, other_identity);
    if (to) onchange({ face, unchecked: to !== other_identity });
  }
  async function join() {
    const name = await merge(collection, conflict);
    if (name) onchange({ name });
  }
  return h("li.card.conflict",
    h("div", h("h2", title), h("p.muted", sentence)),
    h("div.figures",
      figure(kind === "same_person" ? h("bdi", identity) : "This face",
        storedCrop(collection, face, `A face of ${identity}`)),
      other_face && figure(h("bdi", other_identity), storedCrop(collection, other_face)),
      ["face_mismatch", "face_of_other_person"].includes(kind) && otherFaces(collection, conflict)),
    actions(
      kind === "same_person" && button("Merge", join, { kind: "primary", icon: "merge" }),
      button("Move face", move,
        { kind: kind === "face_of_other_person" ? "primary" : "", icon: "move" }),
      button("Delete face", erase, { kind: "risky", icon: "trash" })));
}
