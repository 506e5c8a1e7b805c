// Shows the screen that the address and the key call for.
//
// A screen is a function from a context to elements. The context has the place's parts, the `key`
// in use, and a `signal` that aborts when the screen is left.
import { api, session, signedIn } from "./api.js";
import { auditScreen } from "./audit.js";
import { bar } from "./bar.js";
import { collectionScreen } from "./collection.js";
import { collectionsScreen, openByNameScreen } from "./collections.js";
import { fill, h } from "./dom.js";
import { keysScreen } from "./keys.js";
import { receiversScreen } from "./receivers.js";
import { HOME, currentPlace, reload } from "./router.js";
import { signInScreen } from "./sign-in.js";
import { twoPhotosScreen } from "./two-photos.js";
import { button, emptyState, linkButton } from "./widgets.js";

const main = document.querySelector("main");
let visit = new AbortController();
let shownPlace;

function choose(context) {
  const { key, section, collection } = context;
  const admin = key.role === "admin";
  if (section === "compare") return twoPhotosScreen(context);
  if (section === "keys" && admin) return keysScreen(context);
  if (section === "events" && admin && !key.collection) return receiversScreen();
  if (section === "audit" && admin) return auditScreen(context);
  if (section === "collections" && collection) return collectionScreen(context);
  if (key.collection) return collectionScreen({ ...context, collection: key.collection });
  return admin ? collectionsScreen(context) : openByNameScreen();
}

const failureScreen = (error) => [
  h("h1.unseen", "Error"),
  emptyState("alert", "This page cannot be shown", error.message,
    button("Try again", reload, { kind: "primary" }), linkButton("Back to the start", HOME)),
];

function present(context, content) {
  const wasInTabs = document.activeElement.closest(".tabs");
  fill(document.querySelector("#bar"), signedIn() && bar(context));
  fill(main, content).removeAttribute("aria-busy");
  document.title = `${main.querySelector("h1").textContent} · faced`;
  // A screen that is only shown afresh, after a change, stays where it was scrolled to.
  if (location.hash !== shownPlace) scrollTo(0, 0);
  shownPlace = location.hash;
  const start = main.querySelector(wasInTabs ? "[aria-current]" : "[autofocus]") ?? main;
  start.focus({ preventScroll: true });
}

async function show(refusal) {
  visit.abort();
  visit = new AbortController();
  const context = { ...currentPlace(), signal: visit.signal };
  if (!signedIn()) return present(context, signInScreen(refusal));
  main.setAttribute("aria-busy", "true");
  let content;
  try {
    context.key = await api.at("key").get();
    content = await choose(context);
  } catch (error) {
    content = failureScreen(error);
  }
  if (!context.signal.aborted) present(context, content);
}

addEventListener("hashchange", () => show());
session.addEventListener("change", (event) => show(event.detail));
// A file that misses its target would otherwise replace the page.
for (const type of ["dragover", "drop"])
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
show();
