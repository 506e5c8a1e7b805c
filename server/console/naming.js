// Gives a name to a face that had none, which enrols it.
import { api } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { checkbox, field, requiredName } from "./forms.js";
import { FORCEABLE } from "./uploads.js";
import { toast } from "./widgets.js";

const SUGGESTIONS = 8;

let lists = 0;

// Offers the people whose name or display name holds what is typed, lest one get a second name.
export function suggestPeople(collection, box) {
  const list = h("datalist", { id: `people-${++lists}` });
  box.setAttribute("list", list.id);
  box.addEventListener("input", async () => {
    const typed = box.value;
    const { identities = [] } = await collection.resource.at("identities")
      .get({ search: typed.trim() || null, limit: SUGGESTIONS }).catch(() => ({}));
    if (box.value === typed)
      fill(list, identities.map(({ name, display_name }) =>
        h("option", { value: name, label: display_name })));
  });
  return list;
}

// Asks for the name, and calls `enrol({identity, force})`. `more` goes below the name. Gives
// whether it was done.
export async function nameFace({ collection, admin, picture, text, more, enrol }) {
  const box = requiredName();
  const overruling = h("div.slot");
  box.addEventListener("input", () => fill(overruling));
  const name = await ask({
    title: "Who is this?",
    text,
    fields: [
      picture,
      field("Name", box, "A name that is not enrolled yet makes a new person."),
      admin && suggestPeople(collection, box),
      more,
      overruling,
    ],
    action: "Enrol",
    submit: ({ name, force }) => enrol({ identity: name, force }).then(() => name, (error) => {
      if (admin && FORCEABLE.includes(error.code))
        fill(overruling, checkbox("force", false, "Enrol anyway", "Only if you are sure."));
      throw error;
    }),
  });
  if (name) toast(["Enrolled as ", h("bdi", name)]);
  return Boolean(name);
}

// Enrolment takes a face by its position among those that /v1/detect finds.
export async function positionOf(image, { x, y }) {
  const { faces } = await api.at("detect").post({ image });
  const gaps = faces.map(({ box }) => Math.hypot(box.x - x, box.y - y));
  return Math.max(0, gaps.indexOf(Math.min(...gaps)));
}
