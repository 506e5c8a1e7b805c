// The page of an invitation: consent, then a few frames from the camera, then a clear end.
import { startCamera } from "./camera.js";
import { encode } from "./canvas.js";
import { fill, h, pause, say } from "./dom.js";
import { icon } from "./icons.js";

const LOOK_MILLISECONDS = 250;
const BETWEEN_SHOTS_MILLISECONDS = 700;
// A merely acceptable frame is taken only after this many looks have brought no good one.
const GOOD_QUALITY = 0.75;
const CHOOSY_LOOKS = 12;
// Then the camera stops, since the phone may have been put down.
const MOST_LOOKS = 240;

// By the reason, or the flaw, that the server gives.
const ADVICE = {
  no_face: "Put your face in the middle of the picture.",
  multiple_faces: "Make sure that no one else is in the picture.",
  face_too_small: "Come closer.",
  not_live: "Hold the phone at arm's length, in good light. A picture of you will not do.",
  blurred: "Hold still. If that does not help, wipe the camera.",
  dark: "Find more light, and face it.",
  overexposed: "Step out of the glare.",
  turned_away: "Look at the camera.",
  cut_off: "Move back until your whole face is in the picture.",
  covered: "Take off any mask, sunglasses or hat.",
};
const POSES = [
  "Look at the camera.",
  "Turn your head a little to one side.",
  "Now a little to the other side.",
  "Look at the camera, and smile.",
  "Lift your chin a little.",
];

const ASK_AGAIN = "Ask whoever sent it for a new one.";
// By the code of an error: a title, what to do, and whether trying again can help.
const ENDINGS = {
  missing_key: ["This link is incomplete", "Open it again from the message, or copy all of it."],
  invalid_key: ["This link does not work", `It is incomplete, or was withdrawn. ${ASK_AGAIN}`],
  key_expired: ["This link has expired", ASK_AGAIN],
  invitation_blocked: ["This link has been blocked", ASK_AGAIN],
  face_of_other_person: ["You may be enrolled already",
    "Your face seems to be stored under another name. Tell whoever sent you this link."],
  face_mismatch: ["That does not look like you",
    "The picture is unlike the others under your name. Try again in even light.", true],
};

const main = document.querySelector("main");
// A key is a UUID. Mail programs like to take the sentence's full stop into a link.
const key = location.hash.match(/[\w-]+/)?.[0];

async function call(method, path, body) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(`v1/${path}`, { method, body, headers }).catch(() => {
    throw new Error("The server cannot be reached. Check your connection.");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok) return reply;
  const problem = reply?.error ?? { message: `The server answered ${response.status}.` };
  throw Object.assign(new Error(problem.message), { code: problem.code });
}

function show(...children) {
  fill(main, children).focus();
}

function showEnding(tone, title, text, canRetry) {
  show(h(`div.outcome.${tone}`, icon(tone === "good" ? "check" : "alert"), h("h1", title),
    h("p", text)), canRetry && h("button.button.primary", { onclick: run }, "Try again"));
}

// The camera starts only on a press, also for someone who has agreed before.
function askConsent(invitation) {
  return new Promise((resolve) => show(
    h("h1", "Add your face"),
    h("p", "This link is for ", h("strong.name", invitation.display_name ?? invitation.identity),
      ". Your camera will take a few pictures, which takes under a minute."),
    h("p.consent", { dir: "auto" }, invitation.consent_text),
    h("button.button.primary", { onclick: resolve }, "I agree. Start the camera"),
    h("p.muted", "If you do not agree, or this is not you, close this page."),
  ));
}

// Advises until two frames in a row are good, by when the camera has found its exposure.
async function goodFrame(camera, advise) {
  for (let looks = 0, wasReady = false; looks < MOST_LOOKS; looks++) {
    camera.signal.throwIfAborted();
    const frame = await encode(camera.frame());
    const { ready, quality, reason, flaw } = await call("POST", "invitation/advice", frame);
    if (ready && wasReady && (quality >= GOOD_QUALITY || looks >= CHOOSY_LOOKS)) return frame;
    wasReady = ready;
    advise(!ready && (ADVICE[flaw ?? reason] ?? ADVICE.no_face));
    await pause(LOOK_MILLISECONDS);
  }
  throw new Error("No good picture came. Find even light, and hold the phone at arm's length.");
}

async function takeFaces(invitation, stop) {
  if (!navigator.mediaDevices) {
    throw new Error("The camera needs a link that starts with https. Tell whoever sent this one.");
  }
  const camera = await startCamera({
    collection: invitation,
    facing: "user",
    signal: stop.signal,
    onend: () => stop.abort(new Error("The camera has stopped.")),
  });
  const total = invitation.faces_left;
  const advice = h("p.advice", { role: "status" });
  const count = h("p.count.muted");
  const shots = Array.from({ length: total }, () => h("i"));
  show(h("h1.unseen", "Taking pictures"), advice, camera.element, h("div.shots", shots), count);

  for (const [taken, shot] of shots.entries()) {
    const advise = (problem) => {
      advice.className = `advice ${problem ? "warn" : "good"}`;
      say(advice, problem || POSES[taken % POSES.length]);
    };
    advise();
    say(count, `Picture ${taken + 1} of ${total}`);
    await pause(BETWEEN_SHOTS_MILLISECONDS);
    const frame = await goodFrame(camera, advise);
    await call("POST", `collections/${invitation.collection}/faces`, frame);
    shot.classList.add("taken");
  }
}

async function run() {
  const stop = new AbortController();
  try {
    const invitation = await call("GET", "invitation");
    if (invitation.input !== "photo") {
      return showEnding("bad", "This link needs an app", "Ask whoever sent it which one to use.");
    }
    if (invitation.faces_left > 0) {
      await askConsent(invitation);
      await call("POST", "invitation/consent", JSON.stringify({ text: invitation.consent_text }));
      await takeFaces(invitation, stop);
    }
    showEnding("good", "You are done", "Your face has been added. You can close this page.");
  } catch (error) {
    showEnding("bad", ...ENDINGS[error.code] ?? ["That did not work", error.message, true]);
  } finally {
    stop.abort();
  }
}

// Another invitation, opened in the same tab, differs only after the #.
addEventListener("hashchange", () => location.reload());
run();
