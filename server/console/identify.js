// Says who is in a photo, or in front of the camera.
import { encode, readPhoto } from "./canvas.js";
import { fill, h, pause, say } from "./dom.js";
import { fileButton } from "./files.js";
import { source } from "./source.js";
import { photoStage } from "./stage.js";
import { faceBoxes, summarise, verdicts } from "./verdicts.js";
import { card, emblem, notice, problem } from "./widgets.js";

const CANDIDATES = 3;
const FRAME_MILLISECONDS = 200;
const RETRY_MILLISECONDS = 2000;
const HINT = "Each face will show here, with a name or the reason for none.";

const unshowable = (file) => h("div.invitation", emblem("photo"), h("h2.name", file.name),
  h("p.muted", "This browser cannot show this file."));

export function identifyTab(context) {
  const { collection } = context;
  const summary = h("p.muted", { role: "status" }, HINT);
  const details = h("div.slot");
  let latest;

  const identify = async (image) =>
    (await collection.resource.at("identify").post({ image, top_k: CANDIDATES })).faces;

  function report(text, ...content) {
    say(summary, text);
    fill(details, content);
  }

  async function onfiles([first]) {
    if (!first) return;
    const { file } = (latest = first);
    report("Looking…");
    const [photo, faces] = await Promise.all([readPhoto(file), identify(file).catch((e) => e)]);
    if (latest !== first) return;
    const failed = faces instanceof Error;
    zone.show(photo ? photoStage(photo, !failed && faceBoxes(faces, photo)) : unshowable(file));
    if (failed) report("", problem(faces));
    else report(summarise(faces), verdicts(faces, photo, context.admin && collection));
  }

  async function look(camera) {
    const frame = camera.frame();
    const faces = await identify(await encode(frame));
    if (camera.signal.aborted) return;
    fill(camera.boxes, faceBoxes(faces, frame));
    report(summarise(faces), verdicts(faces, frame));
  }

  // One frame is under way at a time, so a slow server only lowers the rate.
  async function watch(camera) {
    camera.signal.addEventListener("abort", () => report(HINT));
    while (!camera.signal.aborted) {
      try {
        await Promise.all([document.hidden || look(camera), pause(FRAME_MILLISECONDS)]);
      } catch (error) {
        fill(camera.boxes);
        if (!camera.signal.aborted) report("", problem(error));
        await pause(RETRY_MILLISECONDS);
      }
    }
  }

  const zone = source({
    ...context,
    title: collection.input === "crop" ? "Drop a cropped face here" : "Drop a photo here",
    text: "It is compared with everyone in the collection, and not stored.",
    choosers: fileButton("Choose a file", onfiles, { kind: "primary", icon: "photo" }),
    onfiles,
    oncamera(camera) {
      latest = camera;
      watch(camera);
    },
  });
  return [
    collection.faces === 0 && notice("No one is enrolled yet, so every face will be unknown."),
    h("div.split", zone.element, card("Who is it?", summary, details)),
  ];
}
