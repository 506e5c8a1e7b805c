// Says whether two photos show one person, such as a selfie and an identity card.
import { api } from "./api.js";
import { encode, readPhoto } from "./canvas.js";
import { fill, h, say } from "./dom.js";
import { fileButton } from "./files.js";
import * as format from "./format.js";
import { source } from "./source.js";
import { photoStage, place } from "./stage.js";
import { button, card, heading, problem } from "./widgets.js";

const HINT = "Choose both photos. The largest face of each is compared.";

const outcome = ({ match, reason, score }) =>
  reason === "low_quality"
    ? "One of the faces is too blurred, dark, covered or turned away to be sure of."
    : `${match ? "The same person" : "Not shown to be the same person"}, with a score of ` +
      `${format.score(score)}. A match needs more than 0.50.`;

export function twoPhotosScreen({ signal }) {
  const summary = h("p.muted", { role: "status" }, HINT);
  const trouble = h("div.slot");
  const sides = [side("First"), side("Second")];
  let latest;

  function side(ordinal) {
    const self = {};
    const onfiles = ([first]) => first && take(self, first.file);
    self.zone = source({
      collection: { input: "photo" },
      signal,
      title: `${ordinal} photo`,
      text: "Drop it here. It may be any way up.",
      choosers: fileButton(`Choose the ${ordinal.toLowerCase()}`, onfiles, { icon: "photo" }),
      onfiles,
      oncamera: (camera) =>
        button("Take a picture", async () => take(self, await encode(camera.frame())),
          { kind: "primary", icon: "camera" }),
    });
    return self;
  }

  const show = ({ zone, photo }, ...boxes) =>
    zone.show(photo ? photoStage(photo, boxes)
      : h("div.invitation", h("p.muted", "This browser cannot show this file.")));

  async function take(target, file) {
    const attempt = (latest = {});
    const photo = await readPhoto(file);
    Object.assign(target, { file, photo });
    show(target);
    const [a, b] = sides.map((each) => each.file);
    if (!a || !b) return;
    say(summary, "Comparing…");
    fill(trouble);
    const result = await api.at("compare").post({ a, b }).catch((error) => error);
    if (latest !== attempt) return;
    const failed = result instanceof Error;
    say(summary, failed ? "" : outcome(result));
    if (failed) return fill(trouble, problem(result));
    [result.a, result.b].forEach(({ box }, i) => sides[i].photo &&
      show(sides[i], place(h(`div.box.${result.match ? "known" : ""}`), box, sides[i].photo)));
  }

  return [
    heading(h("h1", "Two photos"), "Do they show one person? Neither is stored."),
    h("div.split.even", sides.map(({ zone }) => zone.element)),
    card("Result", summary, trouble),
  ];
}
