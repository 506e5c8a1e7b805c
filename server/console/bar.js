// The bar at the top of every screen.
import { signOut } from "./api.js";
import { h } from "./dom.js";
import { ROLES } from "./keys.js";
import { HOME, KEYS } from "./router.js";
import { button, logo, navLink } from "./widgets.js";

function leave() {
  history.replaceState(null, "", HOME);
  signOut();
}

export function bar({ key, section }) {
  const inKeys = section === "keys";
  return [
    h("a.brand", { href: HOME, "aria-label": "faced" }, logo(), h("span", "faced")),
    key?.role === "admin" && h("nav", { "aria-label": "Sections" },
      navLink(HOME, !inKeys, key.collection ? "Collection" : "Collections"),
      navLink(KEYS, inKeys, "Keys")),
    h("div.account",
      key && h("span.muted", key.label ?? `${ROLES[key.role].title} key`),
      button("Sign out", leave, { kind: "quiet", icon: "leave" })),
  ];
}
