// Lists, creates and revokes keys.
import { api } from "./api.js";
import { ask, askToErase, dialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { day } from "./format.js";
import { choices, field, input, select } from "./forms.js";
import { icon } from "./icons.js";
import { paged } from "./paged.js";
import { reload } from "./router.js";
import { actions, badge, button, emblem, emptyState, heading } from "./widgets.js";

export const ROLES = {
  identify: { icon: "identify", title: "Identify", text: "May ask who is in a picture." },
  enroll: { icon: "enrol", title: "Enrol", text: "May also add faces." },
  admin: { icon: "key", title: "Admin", text: "May do everything, and see every face." },
};

async function collectionNames() {
  const names = [];
  let cursor;
  do {
    const page = await api.at("collections").get({ limit: 1000, cursor });
    names.push(...page.collections.map(({ name }) => name));
    cursor = page.next_cursor;
  } while (cursor);
  return names.sort();
}

function reveal(secret) {
  const box = input("secret", { value: secret, readonly: true, onfocus: () => box.select() });
  const copy = ({ currentTarget }) => navigator.clipboard.writeText(secret).then(
    () => fill(currentTarget, icon("check"), "Copied"), () => box.focus());
  return dialog("Copy the key now", "The server does not keep it, so it cannot be shown again.",
    (close) => [field("Key", box), actions(
      navigator.clipboard && button("Copy", copy, { icon: "copy" }),
      button("Done", () => close(), { kind: "primary" }))]);
}

async function create(scopes) {
  const created = await ask({
    title: "New key",
    fields: [
      field("Label", input("label", { placeholder: "Front door", maxlength: 100 })),
      choices("Role", "role", ROLES),
      field("Collection", select("collection", scopes)),
    ],
    action: "Create",
    submit: api.at("keys").post,
  });
  if (!created) return;
  await reveal(created.key);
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
    h("p", h("strong.name", key.label ?? "No label"), " ", own && badge("This key", "good")),
    h("small", `${ROLES[key.role].title} · ${key.collection ?? "all collections"} · ` +
      `created ${day(key.created_at)}`)),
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
