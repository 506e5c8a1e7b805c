// Shows the faces of an identification: as boxes on the picture, and as a list beside it.
import { thumbnail } from "./canvas.js";
import { h, measure } from "./dom.js";
import * as format from "./format.js";
import { storedCrop } from "./pictures.js";
import { placeIn } from "./router.js";
import { place } from "./stage.js";
import { badge } from "./widgets.js";

// Why a face is not named: a title and a sentence.
const REASONS = {
  stranger: ["Unknown", "No one who is enrolled is alike enough."],
  too_small: ["Too small", "This face has too few pixels to compare. Come closer."],
  low_quality: ["Unclear", "This face is too blurred, dark, covered or turned away to be sure of."],
  ambiguous: ["Ambiguous", "This face matches more than one person about equally."],
};

const reasonOf = (face) => REASONS[face.reason] ?? ["Not named"];
const titleOf = (face) => face.identity ?? reasonOf(face)[0];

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
    ? h("a.name", { href: placeIn(collection.name, "people", { name: identity }) }, identity)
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

const verdict = (face, photo, collection) => h("li.verdict",
  h("div", thumbnail(photo, photo && withMargin(face.box, photo)), h("strong.name", titleOf(face)),
    face.identity ? badge("Match", "good") : badge("Not named", "warn")),
  !face.identity && h("small", reasonOf(face)[1]),
  h("ol", face.candidates.map((each) => candidate(each, collection))));

// With a `collection` to read, the candidates have their crops and links.
export const verdicts = (faces, photo, collection) => faces.length > 0 && [
  h("ul.verdicts", faces.map((face) => verdict(face, photo, collection))),
  faces.some((face) => face.candidates.length) &&
    h("small", "A face is named only with a score of 0.50 or more."),
];
