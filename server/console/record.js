// A person's record: their display name, groups, suspension and expiry.
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { isPast, moment } from "./format.js";
import { field, input, personInput, requiredName, timeInput } from "./forms.js";
import { reload } from "./router.js";
import { actions, badge, button, card, facts } from "./widgets.js";

export const shownName = (person) => person.display_name ?? person.name;

export const stateBadges = ({ enabled, expires_at }) =>
  [!enabled && badge("Suspended", "warn"), isPast(expires_at) && badge("Expired", "warn")];

export const groupNames = async ({ resource }) =>
  (await resource.at("groups").get()).groups.map(({ name }) => name);

// A box to tick for each of the `names`, and with `allowsNew` a field for one more. The result's
// chosen() gives the names.
export function groupPicker(names, { ticked = [], allowsNew = true } = {}) {
  const boxes = [...new Set([...names, ...ticked])].map((name) =>
    h("input", { type: "checkbox", value: name, checked: ticked.includes(name) }));
  const other = input(null, { dir: "auto", maxlength: 64, placeholder: "A site or a team" });
  return {
    element: [
      boxes.length > 0 && h("fieldset.ticks", h("legend", "Groups"),
        h("div", boxes.map((box) => h("label.check", box, h("span.name", box.value))))),
      allowsNew && field("New group", other),
    ],
    chosen: () => [...new Set([...boxes.filter((box) => box.checked), { value: other.value.trim() }]
      .map(({ value }) => value).filter(Boolean))],
  };
}

export const expiryField = (time) => field("Expires", timeInput("expires_at", time),
  "From then on they are not named. Leave it empty for never.");

const displayNameField = (value) =>
  field("Display name", personInput({ name: "display_name", value }),
    "Shown in place of the name. Two people may share one.");

// Gives the new person, or nothing.
export function addPerson(collection, groups, { title = "Add a person", action = "Add" } = {}) {
  const picker = groupPicker(groups);
  return ask({
    title,
    text: "They are recognised once they have a face, from a photo or by invitation.",
    fields: [
      field("Name", requiredName(), "Theirs alone, such as a full name or a staff number."),
      displayNameField(), picker.element, expiryField(),
    ],
    action,
    async submit({ name, ...fields }) {
      const resource = collection.resource.at("identities", name);
      // The server would give these fields to whoever has the name.
      if (await resource.find()) throw new Error("Someone has that name already.");
      return resource.put({ ...fields, groups: picker.chosen() });
    },
  });
}

// Sends only what was changed, so that it undoes no one else's change.
function edit(person, resource, groups) {
  const picker = groupPicker(groups, { ticked: person.groups });
  const before = JSON.stringify(picker.chosen());
  return ask({
    title: "Edit the record",
    fields: [displayNameField(person.display_name), picker.element, expiryField(person.expires_at)],
    action: "Save",
    submit: (_, changes) => resource.patch(JSON.stringify(picker.chosen()) === before
      ? changes : { ...changes, groups: picker.chosen() }),
  });
}

export const SUSPENDING = "They keep their faces, but are not named until you restore them.";
export const RESTORING = "They are named again, unless they have expired.";

const toggle = ({ enabled }, resource) => ask({
  title: enabled ? "Suspend this person?" : "Restore this person?",
  text: enabled ? SUSPENDING : RESTORING,
  action: enabled ? "Suspend" : "Restore",
  submit: () => resource.patch({ enabled: !enabled }),
});

export function recordCard(person, resource, groups) {
  const { expires_at, consented_at, enabled } = person;
  const state = stateBadges(person).filter(Boolean);
  return card("Record",
    facts({
      State: h("span.chips", state.length ? state : badge("Active", "good")),
      [isPast(expires_at) ? "Expired" : "Expires"]: expires_at ? moment(expires_at) : "Never",
      Consent: consented_at ? `Given ${moment(consented_at)}` : "Not recorded",
      Groups: person.groups.length
        ? h("span.chips", person.groups.map((name) => h("span.badge.name", name))) : "None",
    }),
    actions(
      button("Edit", async () => (await edit(person, resource, groups)) && reload(),
        { icon: "edit" }),
      button(enabled ? "Suspend" : "Restore",
        async () => (await toggle(person, resource)) && reload(),
        { icon: enabled ? "pause" : "check" })));
}
