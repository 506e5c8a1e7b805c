// Lists, creates and revokes keys.
import { api } from "./api.js";
import { ask, askToErase } from "./dialog.js";
import { fill, h } from "./dom.js";
import { day, isPast, moment } from "./format.js";
import { checkbox, choices, field, input, select, timeInput } from "./forms.js";
import { collectionNames, paged } from "./paged.js";
import { groupNames } from "./record.js";
import { reload } from "./router.js";
import { revealSecret } from "./secret.js";
import { attempt, badge, button, emblem, emptyState, heading } from "./widgets.js";

export const ROLES = {
  identify: { icon: "identify", title: "Identify", text: "May ask who is in a picture." },
  enroll: { icon: "enrol", title: "Enrol", text: "May also add faces." },
  admin: { icon: "key", title: "Admin", text: "May do everything, and see every face." },
};

// An admin key reads everyone and everything, so it has no use for these.
function limits(scope) {
  const known = h("datalist", { id: "groups" });
  async function suggest() {
    const name = scope.value;
    const groups = name && await groupNames({ resource: api.at("collections", name) });
    if (scope.value === name) fill(known, groups && groups.map((value) => h("option", { value })));
  }
  scope.addEventListener("change", attempt(suggest));
  attempt(suggest)();
  return [
    field("Group", input("group", { list: known.id, dir: "auto", placeholder: "Everyone" }),
      "The key names only this group's members, and whoever it enrols joins the group."),
    known,
    checkbox("metadata", false, "Show people's details",
      "A named face also carries the person's details, such as their department."),
  ];
}

async function create(scopes) {
  const scope = select("collection", scopes);
  const roles = choices("Role", "role", ROLES);
  const limiting = limits(scope);
  const slot = h("div.slot", limiting);
  roles.addEventListener("change",
    ({ target }) => fill(slot, target.value !== "admin" && limiting));
  const created = await ask({
    title: "New key",
    fields: [
      field("Label", input("label", { placeholder: "Front door", maxlength: 100 })),
      roles,
      field("Collection", scope),
      slot,
      field("Expires", timeInput("expires_at"), "Leave it empty for never."),
    ],
    action: "Create",
    submit(fields) {
      if (isPast(fields.expires_at)) throw new Error("That time has passed. Choose a later one.");
      return api.at("keys").post(fields);
    },
  });
  if (!created) return;
  await revealSecret({
    title: "Copy the key now",
    text: "The server does not keep it, so it cannot be shown again.",
    label: "Key",
    secret: created.key,
  });
  reload();
}

async function revoke(key, own) {
  const revoked = await askToErase({
    title: "Revoke this key?",
    text: [h("b.name", key.label ?? key.id), " will stop working at once.",
      own && " You are signed in with it."],
    action: "Revoke",
    submit: api.at("keys", key.id).delete,
  });
  if (revoked) reload();
}

const entry = (key, own) => h("li.key",
  emblem(ROLES[key.role].icon),
  h("div",
    h("p", h("strong.name", key.label ?? "No label"), " ", own && badge("This key", "good"),
      isPast(key.expires_at) && badge("Expired", "warn")),
    h("small", `${ROLES[key.role].title} · ${key.collection ?? "all collections"} · `,
      key.group && ["group ", h("bdi", key.group), " · "],
      key.metadata && "shows details · ",
      `created ${day(key.created_at)}`,
      key.expires_at && ` · until ${moment(key.expires_at)}`)),
  h("code", { title: `Id ${key.id}` }, key.id.slice(0, 8)),
  button("Revoke", () => revoke(key, own), { kind: "risky" }));

export async function keysScreen({ key: own }) {
  const scopes = (await collectionNames()).map((name) => [name, name]);
  if (!own.collection) scopes.unshift(["", "All collections"]);
  return [
    heading(h("h1", "Keys"),
      own.collection ? `The keys confined to ${own.collection}.` : "Who may use this server.",
      button("New key", () => create(scopes), { kind: "primary", icon: "add" })),
    await paged({
      resource: api.at("keys"),
      member: "keys",
      list: h("ul.card.keys"),
      render: (key) => entry(key, key.id === own.id),
      empty: emptyState("key", "Only the server's own admin key exists",
        "Give each app or person a key of their own, with the least role that they need."),
    }),
  ];
}
