// Small pieces that many screens share.
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MILLISECONDS = 5000;
const NAMES_SHOWN = 8;

export const logo = () => h("img.logo", { src: "console/icon.svg", alt: "" });

export const button = (label, onclick, { kind = "", icon: name, ...attributes } = {}) =>
  h(`button.button.${kind}`, { type: "button", onclick, ...attributes }, name && icon(name), label);

export const toolButton = (label, name, onclick) =>
  button(null, onclick, { kind: "quiet.square", icon: name, title: label, "aria-label": label });

export const linkButton = (label, href, { kind = "", icon: name } = {}) =>
  h(`a.button.${kind}`, { href }, name && icon(name), label);

export const navLink = (href, current, ...content) =>
  h("a", { href, "aria-current": current && "page" }, content);

export const actions = (...buttons) => h("div.actions", buttons);

// `tone` is "good", "warn", "bad" or nothing, here and below.
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);

export const someNames = (names) => h("p.chips",
  names.slice(0, NAMES_SHOWN).map((name) => h("span.badge.name", name)),
  names.length > NAMES_SHOWN && h("small", `and ${names.length - NAMES_SHOWN} more`));

export const notice = (text, tone = "") =>
  h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "note" },
    icon(tone ? "alert" : "info"), h("p", text));

// The server's own message follows these.
const HEADLINES = { photos_unavailable: "This server cannot find faces in photos yet." };

export const problem = ({ code, message }) =>
  notice([HEADLINES[code] && h("strong", HEADLINES[code]), message], "bad");

export const heading = (title, subtitle, ...buttons) =>
  h("div.heading", h("div", title, h("p.muted", subtitle)), actions(buttons));

export const card = (title, ...content) => h("section.card", h("h2", title), content);

// Folds away what most owners never need, and the terms that come with it.
export const advanced = (open, ...content) =>
  h("details.advanced", { open }, h("summary", "Advanced"), h("div.slot", content));

export const emblem = (name) => h("span.emblem", icon(name));

export const emptyState = (name, title, text, ...buttons) =>
  h("div.empty", emblem(name), h("h2", title), h("p.muted", text), actions(buttons));

export const facts = (pairs) =>
  h("dl.facts", Object.entries(pairs).map(([term, value]) =>
    value && h("div", h("dt", term), h("dd", value))));

export function toast(text) {
  const element = h("p.toast", text);
  fill(document.querySelector("#toasts"), element);
  setTimeout(() => element.remove(), TOAST_MILLISECONDS);
}

// For an action that has no form in which to show its failure.
export const attempt = (act) => (...values) =>
  act(...values).catch(({ message }) => toast(message));
