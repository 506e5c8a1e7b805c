// Sends pictures to be enrolled, one after another, and shows what became of each.
import { readPhoto, thumbnail } from "./canvas.js";
import { h, say } from "./dom.js";
import { count, number } from "./format.js";
import { pickFace } from "./pick-face.js";
import { storedCrop } from "./pictures.js";
import { badge, button, card, toast } from "./widgets.js";

// Refusals all stay, but a large folder's successes would only bury them.
const SUCCESSES_SHOWN = 20;
// After one of these, the rest would fail alike.
const FATAL = ["unreachable", "missing_key", "invalid_key", "collection_not_found"];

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
  const tally = { enrolled: 0, "already there": 0, refused: 0 };
  const summary = h("p.muted", { role: "status" }, "What becomes of each picture will show here.");
  const progress = h("progress", { hidden: true, "aria-label": "Enrolling" });
  const [refusals, successes] = [h("ul.uploads"), h("ul.uploads")];

  function succeed(job, { id, created }) {
    tally[created ? "enrolled" : "already there"]++;
    successes.prepend(entry(job, admin ? storedCrop(collection, id) : localThumbnail(job.image),
      created ? badge("Enrolled", "good") : badge("Already there")));
    successes.children[SUCCESSES_SHOWN]?.remove();
  }

  function refuse(jobs, error) {
    const [job] = jobs;
    const retry = (again) => {
      tally.refused -= jobs.length;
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
      error.transient && button("Try again", () => retry(jobs)));
    tally.refused += jobs.length;
    refusals.prepend(item);
  }

  function report() {
    const parts = Object.entries({ ...tally, "to go": waiting.length }).filter(([, n]) => n);
    say(summary, parts.map(([outcome, n]) => `${number(n)} ${outcome}`).join(" · "));
    progress.value = progress.max - waiting.length;
    progress.hidden = !waiting.length;
  }

  async function drain() {
    const sending = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: sending.signal });
    while (waiting.length) {
      try {
        const reply = await collection.resource.at("faces").post(waiting[0]);
        succeed(waiting.shift(), reply);
      } catch (error) {
        refuse(waiting.splice(0, FATAL.includes(error.code) ? Infinity : 1), error);
      }
      report();
    }
    sending.abort();
    if (signal.aborted) toast(`${collection.name}: ${summary.textContent}`);
    else recount();
  }

  function add(jobs) {
    const idle = !waiting.length;
    for (const job of jobs) waiting.push(job);
    progress.max = (idle ? 0 : progress.max) + jobs.length;
    report();
    if (idle) drain();
  }

  return { element: card("Results", summary, progress, refusals, successes), add };
}
