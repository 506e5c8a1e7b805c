// The bar at the top of every screen.
import { signOut } from "./api.js";
import { h } from "./dom.js";
import { ROLES } from "./keys.js";
import { COMPARE, HOME, KEYS } from "./router.js";
import { button, logo, navLink } from "./widgets.js";

function leave() {
  history.replaceState(null, "", HOME);
  signOut();
}

export function bar({ key, section }) {
  const [inKeys, inCompare] = [section === "keys", section === "compare"];
  return [
    h("a.brand", { href: HOME, "aria-label": "faced" }, logo(), h("span", "faced")),
    key && h("nav", { "aria-label": "Sections" },
      navLink(HOME, !inKeys && !inCompare, key.collection ? "Collection" : "Collections"),
      navLink(COMPARE, inCompare, "Two photos"),
      key.role === "admin" && navLink(KEYS, inKeys, "Keys")),
    h("div.account",
      key && h("span.muted", key.label ?? `${ROLES[key.role].title} key`),
      button("Sign out", leave, { kind: "quiet", icon: "leave" })),
  ];
}
