// Says who is in a photo, or in front of the camera.
import { encode, readPhoto } from "./canvas.js";
import { fill, h, pause, say } from "./dom.js";
import { fileButton } from "./files.js";
import { choiceOf } from "./filters.js";
import { field } from "./forms.js";
import { nameFace, positionOf } from "./naming.js";
import { groupNames } from "./record.js";
import { source } from "./source.js";
import { photoStage } from "./stage.js";
import { faceBoxes, faceThumbnail, summarise, verdicts } from "./verdicts.js";
import { button, card, emblem, notice, problem } from "./widgets.js";

const CANDIDATES = 3;
const FRAME_MILLISECONDS = 200;
const RETRY_MILLISECONDS = 2000;
const HINT = "Each face will show here, with a name or the reason for none.";

const unshowable = (file) => h("div.invitation", emblem("photo"), h("h2.name", file.name),
  h("p.muted", "This browser cannot show this file."));

export async function identifyTab(context) {
  const { collection, key, admin, recount } = context;
  const groups = admin ? await groupNames(collection) : [];
  const groupBox = choiceOf("group", "Everyone", groups);
  const nobodyYet = h("div.slot",
    collection.faces === 0 && notice("No one is enrolled yet, so every face will be unknown."));
  const summary = h("p.muted", { role: "status", tabindex: -1 }, HINT);
  const details = h("div.slot");
  let latest;

  const identify = async (image) => (await collection.resource.at("identify")
    .post({ image, top_k: CANDIDATES, group: groupBox.value || null })).faces;
  const again = () => latest?.file && onfiles([{ file: latest.file }]);
  groupBox.addEventListener("change", again);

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
    else report(summarise(faces), verdicts(faces, photo, admin && collection,
      key.role !== "identify" && ((face) => enrol(file, photo, face))));
  }

  async function enrol(image, photo, face) {
    const done = await nameFace({
      collection,
      admin,
      picture: faceThumbnail(face, photo),
      enrol: async (fields) => collection.resource.at("faces").post({
        ...fields,
        image,
        face: collection.input === "photo" ? await positionOf(image, face.box) : null,
      }),
    });
    if (!done) return;
    fill(nobodyYet);
    recount();
    again();
    summary.focus();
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
    lead: groups.length > 0 && field("Look among", groupBox),
    text: key.group
      ? ["It is compared with the group ", h("b.name", key.group), ", and not stored."]
      : "It is compared with the people who are enrolled, and not stored.",
    choosers: fileButton("Choose a file", onfiles, { kind: "primary", icon: "photo" }),
    onfiles,
    oncamera(camera) {
      latest = camera;
      watch(camera);
      // The live results change too fast to act on.
      const hold = async () => onfiles([{ file: await encode(camera.frame()) }]);
      return button("Take a picture", hold, { icon: "camera" });
    },
  });
  return [nobodyYet, h("div.split", zone.element, card("Who is it?", summary, details))];
}
