// What can be done to one stored face. Each asks first, and gives nothing if it is not done.
import { ask, askToErase } from "./dialog.js";
import { h } from "./dom.js";
import { field, requiredName } from "./forms.js";
import { storedCrop } from "./pictures.js";
import { toast } from "./widgets.js";

// Gives the new name.
export async function moveFace(collection, { id, identity }, suggested) {
  const nameBox = requiredName({ value: suggested, onfocus: () => nameBox.select() });
  const moved = await ask({
    title: "Move this face",
    text: ["It is enrolled as ", h("b.name", identity), "."],
    fields: [
      storedCrop(collection, id),
      field("Move to", nameBox, "A name that is not enrolled yet makes a new person."),
    ],
    action: "Move",
    submit: ({ name }) => collection.resource.at("faces", id).patch({ identity: name }),
  });
  if (!moved || moved.identity === identity) return;
  toast(["Moved to ", h("bdi", moved.identity)]);
  return moved.identity;
}

export const eraseFace = (collection, { id }) => askToErase({
  title: "Delete this face?",
  text: "It will be erased for good. The person stays.",
  fields: storedCrop(collection, id),
  submit: collection.resource.at("faces", id).delete,
});
