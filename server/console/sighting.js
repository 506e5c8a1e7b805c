// One sighting: its picture, its line in the timeline, and naming or deleting it.
import { askToErase } from "./dialog.js";
import { h } from "./dom.js";
import { duration, instant } from "./format.js";
import { nameFace } from "./naming.js";
import { picture } from "./pictures.js";
import { personPlace } from "./router.js";
import { isEnrollable, titleOf } from "./verdicts.js";
import { badge, button, toolButton } from "./widgets.js";

export const sightingCrop = ({ resource }, { id, has_face }) =>
  picture(() => has_face && resource.at("sightings", id, "image").get());

const name = (collection, sighting) => nameFace({
  collection,
  admin: true,
  text: "This face will be enrolled, and the other visits of the same stranger get the name too.",
  picture: sightingCrop(collection, sighting),
  enrol: collection.resource.at("sightings", sighting.id, "enroll").post,
});

const erase = (collection, sighting) => askToErase({
  title: "Delete this sighting?",
  text: "It will be erased for good. No one's enrolled faces change.",
  fields: sightingCrop(collection, sighting),
  submit: collection.resource.at("sightings", sighting.id).delete,
});

// All of the line but its picture.
export function sightingLine(collection, sighting, { onnamed, onerased }) {
  const { identity, source, first_seen, last_seen, has_face, ended } = sighting;
  const seconds = (new Date(last_seen) - new Date(first_seen)) / 1000;
  return [
    h("div",
      h("p",
        identity
          ? h("a.name", { href: personPlace(collection.name, identity) }, titleOf(sighting))
          : h("strong", titleOf(sighting)),
        " ", !ended && badge("In view", "good")),
      h("small", h("bdi", source), " · ", h("time", { datetime: first_seen }, instant(first_seen)),
        ended && seconds >= 1 && ` · ${duration(seconds)}`)),
    // What was held up to a camera must not pass for a visit of the person on it.
    has_face && isEnrollable(sighting) && sighting.reason !== "not_live" &&
      button("Name", async () => (await name(collection, sighting)) && onnamed()),
    toolButton("Delete this sighting", "trash",
      async () => (await erase(collection, sighting)) && onerased()),
  ];
}
