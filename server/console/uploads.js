// Sends pictures to be enrolled, a person at a time, and shows what became of each.
import { isFatal } from "./api.js";
import { readPhoto, thumbnail } from "./canvas.js";
import { h, say } from "./dom.js";
import { count, tally } from "./format.js";
import { pickFace } from "./pick-face.js";
import { storedCrop } from "./pictures.js";
import { badge, button, card, toast } from "./widgets.js";

// Refusals all stay, but a large folder's successes would only bury them.
const SUCCESSES_SHOWN = 20;
export const FORCEABLE = ["low_quality", "face_of_other_person", "face_mismatch"];
// As base64, this fits the server's default limit on bodies.
const BATCH_BYTES = 46 << 20;
const BATCH_FILES = 200;

// One person's files go together, because their majority says who a new person is.
function batchLength(jobs) {
  let bytes = 0;
  const end = jobs.findIndex(({ identity, image }, i) =>
    i === BATCH_FILES || identity !== jobs[0].identity || (bytes += image.size) > BATCH_BYTES);
  return end < 0 ? jobs.length : Math.max(end, 1);
}

const asText = (file) => new Promise((resolve, reject) => Object.assign(new FileReader(), {
  onload: ({ target }) => resolve(target.result),
  onerror: ({ target }) => reject(target.error),
}).readAsDataURL(file));

// Gives a result for each job. A file alone is spared base64.
async function post(resource, jobs) {
  if (jobs.length === 1) return [await resource.post(jobs[0])];
  const faces = await Promise.all(jobs.map(async (job) =>
    ({ ...job, image: await asText(job.image) })));
  return (await resource.at("batch").post({ faces })).results;
}

function localThumbnail(image) {
  const placeholder = thumbnail(null);
  readPhoto(image).then((photo) => {
    placeholder.replaceWith(thumbnail(photo));
    photo?.close();
  });
  return placeholder;
}

const entry = ({ identity, image }, picture, status, ...details) => h("li.upload", picture,
  h("div", h("strong.name", identity), h("small.name", image.name ?? "From the camera")),
  status, details);

// The result's add() takes {image, identity} jobs. They go on when the screen is left.
export function uploads({ collection, admin, signal, recount }) {
  const waiting = [];
  const outcomes = { enrolled: 0, "already there": 0, refused: 0 };
  const summary = h("p.muted", { role: "status" }, "What becomes of each picture will show here.");
  const progress = h("progress", { hidden: true, "aria-label": "Enrolling" });
  const [refusals, successes] = [h("ul.uploads"), h("ul.uploads")];

  function succeed(job, { id, created }) {
    outcomes[created ? "enrolled" : "already there"]++;
    successes.prepend(entry(job, admin ? storedCrop(collection, id) : localThumbnail(job.image),
      created ? badge("Enrolled", "good") : badge("Already there")));
    successes.children[SUCCESSES_SHOWN]?.remove();
  }

  function refuse(jobs, error) {
    const [job] = jobs;
    const retry = (again) => {
      outcomes.refused -= jobs.length;
      item.remove();
      add(again);
    };
    async function pick() {
      const face = await pickFace(job);
      if (face != null) retry([{ ...job, face }]);
    }
    const group = error.code === "multiple_faces";
    const item = entry(job, localThumbnail(job.image), badge("Refused", "bad"),
      h("p", group ? "The photo shows more than one face." : error.message,
        jobs.length > 1 && ` ${count(jobs.length - 1, "more was", "more were")} not sent.`),
      group && button("Pick the face", pick),
      admin && FORCEABLE.includes(error.code) &&
        button("Enrol anyway", () => retry([{ ...job, force: true }])),
      error.transient && button("Try again", () => retry(jobs)));
    outcomes.refused += jobs.length;
    refusals.prepend(item);
  }

  function report() {
    say(summary, tally({ ...outcomes, "to go": waiting.length }));
    progress.value = progress.max - waiting.length;
    progress.hidden = !waiting.length;
  }

  async function sendFirst(length) {
    try {
      for (const result of await post(collection.resource.at("faces"), waiting.slice(0, length)))
        if (result.error) refuse([waiting.shift()], result.error);
        else succeed(waiting.shift(), result);
    } catch (error) {
      // A file that is too large or cannot be read must not take the others with it.
      if (length > 1 && (error.code === "body_too_large" || error instanceof DOMException))
        return sendFirst(Math.ceil(length / 2));
      refuse(waiting.splice(0, isFatal(error) ? Infinity : length), error);
    }
  }

  async function drain() {
    const sending = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: sending.signal });
    while (waiting.length) {
      await sendFirst(batchLength(waiting));
      report();
    }
    sending.abort();
    if (signal.aborted) toast(`${collection.name}: ${summary.textContent}`);
    else recount();
  }

  function add(jobs) {
    const idle = !waiting.length;
    for (const job of jobs.sort((a, b) => a.identity.localeCompare(b.identity))) waiting.push(job);
    progress.max = (idle ? 0 : progress.max) + jobs.length;
    report();
    if (idle) drain();
  }

  return { element: card("Results", summary, progress, refusals, successes), add };
}
