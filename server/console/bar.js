// The bar at the top of every screen.
import { signOut } from "./api.js";
import { h } from "./dom.js";
import { ROLES } from "./keys.js";
import { AUDIT, COMPARE, EVENTS, HOME, KEYS } from "./router.js";
import { button, logo, navLink } from "./widgets.js";

function leave() {
  history.replaceState(null, "", HOME);
  signOut();
}

export function bar({ key, section }) {
  const admin = key?.role === "admin";
  const others = [
    [COMPARE, "Two photos"],
    admin && [KEYS, "Keys"],
    admin && !key.collection && [EVENTS, "Events"],
    admin && [AUDIT, "Audit"],
  ].filter(Boolean);
  const [current = HOME] = others.find(([place]) => place === `#/${section}`) ?? [];
  return [
    h("a.brand", { href: HOME, "aria-label": "faced" }, logo(), h("span", "faced")),
    key && h("nav", { "aria-label": "Sections" },
      navLink(HOME, current === HOME, key.collection ? "Collection" : "Collections"),
      others.map(([place, title]) => navLink(place, place === current, title))),
    h("div.account",
      key && h("span.muted", key.label ?? `${ROLES[key.role].title} key`),
      button("Sign out", leave, { kind: "quiet", icon: "leave" })),
  ];
}
