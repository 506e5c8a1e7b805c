// Asks which face of a group photo to enrol.
import { api } from "./api.js";
import { readPhoto } from "./canvas.js";
import { dialog } from "./dialog.js";
import { h } from "./dom.js";
import { photoStage, place } from "./stage.js";
import { actions, button, notice, problem } from "./widgets.js";

const faceButtons = (photo, faces, choose) => photoStage(photo, faces
  .map(({ box }, position) => ({ box, position }))
  .sort((a, b) => a.box.x - b.box.x)
  .map(({ box, position }, i) => place(
    h("button.box", { "aria-label": `Face ${i + 1}`, onclick: () => choose(position) },
      h("span.tag", i + 1)),
    box, photo)));

const ruleButtons = (choose) => [
  notice("This browser cannot show that kind of file, so pick by size or place."),
  actions(button("The largest", () => choose("largest")),
    button("The most central", () => choose("central"))),
];

// Gives a value for the enrolment's `face`, or nothing.
export async function pickFace({ image, identity }) {
  const photo = await readPhoto(image);
  const options = !photo ? ruleButtons : await api.at("detect").post({ image }).then(
    ({ faces }) => (choose) => faceButtons(photo, faces, choose),
    (error) => () => problem(error));
  return dialog("Pick the face", ["Which one is ", h("b.name", identity), "?"],
    (close) => [options(close), actions(button("Cancel", () => close()))]);
}
