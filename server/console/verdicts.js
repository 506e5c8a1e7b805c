// Shows the faces of an identification: as boxes on the picture, and as a list beside it.
import { thumbnail } from "./canvas.js";
import { h, measure } from "./dom.js";
import * as format from "./format.js";
import { asText } from "./metadata.js";
import { storedCrop } from "./pictures.js";
import { personPlace } from "./router.js";
import { place } from "./stage.js";
import { actions, badge, button, facts } from "./widgets.js";

// Why a face is not named: a title and a sentence.
const REASONS = {
  stranger: ["Unknown", "No one who is enrolled is alike enough."],
  too_small: ["Too small", "This face has too few pixels to compare. Come closer."],
  low_quality: ["Unclear", "This face is too blurred, dark, covered or turned away to be sure of."],
  ambiguous: ["Ambiguous", "This face matches more than one person about equally."],
  disabled: ["Suspended", "This is someone who is suspended."],
  expired: ["Expired", "This is someone whose time has run out."],
  not_live: ["Not live", "This may be a photo or a screen. Face the camera, in good light."],
};

// Not someone who is enrolled already, nor a face that no enrolment takes.
export const isEnrollable = ({ identity, reason }) =>
  !identity && !["disabled", "expired", "too_small"].includes(reason);

const reasonOf = (face) => REASONS[face.reason] ?? ["Not named"];
export const titleOf = (face) => face.display_name ?? face.identity ?? reasonOf(face)[0];

export const faceBoxes = (faces, size) => faces.map((face) => place(
  h(`div.box.${face.identity ? "known" : ""}`, h("span.tag", h("span.name", titleOf(face)),
    face.identity && h("span.score", format.score(face.candidates[0].score)))),
  face.box, size));

export function summarise(faces) {
  if (!faces.length) return "No face was found.";
  const known = faces.filter((face) => face.identity).length;
  return `${format.count(faces.length, "face")} · ${known || "none"} recognised`;
}

// A photo collection's owner has a use for distances only after fixing a threshold.
const showsDistances = (collection) =>
  collection && (collection.input !== "photo" || collection.threshold != null);

const candidate = ({ identity, face, score, distance }, collection) => h("li.candidate",
  collection && storedCrop(collection, face),
  collection
    ? h("a.name", { href: personPlace(collection.name, identity) }, identity)
    : h("span.name", identity),
  measure(h(`span.meter.${score >= 0.5 ? "good" : ""}`), { value: score }),
  h("span.score",
    { title: distance != null && showsDistances(collection) &&
      `Distance ${format.distance(distance)}` },
    format.score(score)));

// A detector's box cuts off the hair and the ears.
function withMargin({ x, y, width, height }, photo) {
  const side = Math.min(1.25 * Math.max(width, height), photo.width, photo.height);
  const start = (middle, length) => Math.max(0, Math.min(middle - side / 2, length - side));
  const [left, top] = [start(x + width / 2, photo.width), start(y + height / 2, photo.height)];
  return { x: left, y: top, width: side, height: side };
}

export const faceThumbnail = ({ box }, photo) => thumbnail(photo, photo && withMargin(box, photo));

// Only an admin knows how much the collection asks for.
function liveness({ liveness: value }, collection) {
  if (value === null)
    return "Whether this face is live cannot be told from a grey, small or tightly cut picture.";
  if (!collection)
    return `Liveness ${format.score(value)}, from 0 for a photo to 1 for a live face.`;
  return `${value >= collection.liveness_threshold ? "Looks live" : "Looks like a photo"}: ` +
    `liveness ${format.score(value)}, where ${collection.liveness_threshold} passes.`;
}

const details = (metadata) => facts(Object.fromEntries(
  Object.entries(metadata).map(([name, value]) => [name, h("bdi", asText(value))])));

const verdict = (face, photo, collection, onenrol) => h("li.verdict",
  h("div", faceThumbnail(face, photo), h("strong.name", titleOf(face)),
    face.identity ? badge("Match", "good") : badge("Not named", "warn")),
  !face.identity && h("small", reasonOf(face)[1]),
  face.metadata && details(face.metadata),
  "liveness" in face && h("small.liveness", liveness(face, collection)),
  h("ol", face.candidates.map((each) => candidate(each, collection))),
  onenrol && isEnrollable(face) &&
    actions(button("Enrol this face", () => onenrol(face), { icon: "enrol" })));

// With a `collection` to read, the candidates have their crops and links. With `onenrol`, a face
// that is not named has a button for it.
export const verdicts = (faces, photo, collection, onenrol) => faces.length > 0 && [
  h("ul.verdicts", faces.map((face) => verdict(face, photo, collection, onenrol))),
  faces.some((face) => face.candidates.length) &&
    h("small", "A face is named only with a score of 0.50 or more."),
];
