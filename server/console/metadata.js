// A person's metadata, which the console calls their details. Each field is changed alone.
import { ask, askToErase } from "./dialog.js";
import { h } from "./dom.js";
import { field, input, textArea } from "./forms.js";
import { reload } from "./router.js";
import { actions, button, card, toolButton } from "./widgets.js";

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

// The merge patch (RFC 7396) that turns `old` into `value`. It must name what is to go.
const patchTo = (value, old) => !isObject(value) || !isObject(old) ? value : Object.fromEntries([
  ...Object.keys(old).map((name) => [name, null]),
  ...Object.entries(value).map(([name, member]) => [name, patchTo(member, old[name])]),
]);

function fromJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("That is not valid JSON. Text goes in double quotes.");
  }
}

const set = (resource, name, value) => resource.patch({ metadata_patch: { [name]: value } });

const add = (resource, metadata) => ask({
  title: "Add a detail",
  fields: [
    field("Detail",
      input("name", { required: true, pattern: ".*\\S.*", placeholder: "Department" })),
    field("Value", input("value", { dir: "auto" })),
  ],
  action: "Add",
  submit({ name, value = "" }) {
    if (Object.hasOwn(metadata, name)) throw new Error("This person has that detail already.");
    return set(resource, name, value);
  },
});

// What a program stored as a number or a list stays one.
function change(resource, name, old) {
  const isText = typeof old === "string";
  const box = isText && !old.includes("\n")
    ? input("value", { dir: "auto", value: old }) : textArea("value", asText(old));
  return ask({
    title: "Change a detail",
    text: h("b.name", name),
    fields: field("Value", box, !isText && "This one is not plain text, so it is written as JSON."),
    action: "Save",
    submit: ({ value = "" }) => set(resource, name, isText ? value : patchTo(fromJson(value), old)),
  });
}

const remove = (resource, name) => askToErase({
  title: "Delete this detail?",
  text: h("b.name", name),
  submit: () => set(resource, name, null),
});

export function metadataCard(person, resource) {
  const metadata = person.metadata ?? {};
  const run = (act, ...values) => async () => (await act(resource, ...values)) && reload();
  const entry = ([name, value]) => h("li.detail",
    h("div", h("small.name", name), h("span.name", asText(value))),
    toolButton(`Change ${name}`, "edit", run(change, name, value)),
    toolButton(`Delete ${name}`, "trash", run(remove, name)));
  return card("Details",
    h("p.muted", "Anything else, such as a department. A key may be allowed to read these."),
    h("ul.lines", Object.entries(metadata).map(entry)),
    actions(button("Add a detail", run(add, metadata), { icon: "add" })));
}
