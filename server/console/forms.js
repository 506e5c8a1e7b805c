// Forms, and their labelled fields.
import { fill, h } from "./dom.js";
import { actions, advanced, emblem, problem } from "./widgets.js";

let hints = 0;

export function field(label, control, hint) {
  const id = hint && `hint-${++hints}`;
  if (id) control.setAttribute("aria-describedby", id);
  return h("div.field", h("label", h("span", label), control), hint && h("small", { id }, hint));
}

export const input = (name, attributes = {}) => h("input",
  { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });

export const numberInput = (name, attributes) => input(name, { type: "number", ...attributes });

export const personInput = (attributes) =>
  input("name", { dir: "auto", autocapitalize: "words", ...attributes });

export const requiredName = (attributes) =>
  personInput({ required: true, pattern: ".*\\S.*", ...attributes });

export const textArea = (name, text, attributes) =>
  h("textarea", { name, rows: 4, dir: "auto", ...attributes }, text);

// Shows the browser's local time. Its value in a form is RFC 3339, as is `time`.
export function timeInput(name, time) {
  const date = new Date(time ?? NaN);
  const local = new Date(date - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16);
  return input(name, { type: "datetime-local", value: local, max: "9999-12-30T23:59" });
}

// `options` are [value, label] pairs.
export const select = (name, options, chosen) =>
  h("select", { name }, options.map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label)));

export const checkbox = (name, checked, title, text) =>
  h("label.check", input(name, { type: "checkbox", checked }),
    h("span", h("strong", title), h("small", text)));

// One of several, each with its `title`, `text` and `icon`. The first starts chosen, and those that
// are `advanced` start folded away.
export function choices(legend, name, options) {
  const [usual, folded] = [[], []];
  Object.entries(options).forEach(([value, option], i) => (option.advanced ? folded : usual).push(
    h("label", emblem(option.icon), h("span", h("strong", option.title), h("small", option.text)),
      input(name, { type: "radio", value, checked: i === 0 }))));
  return h("fieldset.choices", h("legend", legend), usual,
    folded.length > 0 && advanced(false, folded));
}

export const row = (...fields) => h("div.row", fields);

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.value.trim() === "") return undefined;
  if (control.type === "select-one") return control.value;
  if (control.type === "datetime-local") return new Date(control.value).toJSON();
  return control.type === "number" ? control.valueAsNumber : control.value.trim();
}

export const valuesOf = (element) => Object.fromEntries(
  [...element.querySelectorAll("[name]:not([type=radio]), [name]:checked")]
    .map((control) => [control.name, valueOf(control)]));

const changesTo = (before, values) => Object.fromEntries(Object.entries(values)
  .filter(([name, value]) => value !== before[name]).map(([name, value]) => [name, value ?? null]));

// Hands the values to `submit`, with undefined for an empty field, and shows what it throws. Its
// second argument has only those that changed since it last succeeded, with null for an empty one.
export function form({ fields, action, kind = "primary", cancel, submit }) {
  const outcome = h("div.slot");
  const element = h("form", { onsubmit, oninput: () => fill(outcome) }, fields, outcome,
    actions(cancel, h(`button.button.${kind}`, action)));
  let saved = valuesOf(element);

  async function onsubmit(event) {
    event.preventDefault();
    if (element.hasAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", "true");
    fill(outcome);
    try {
      const values = valuesOf(element);
      await submit(values, changesTo(saved, values));
      saved = values;
    } catch (error) {
      fill(outcome, problem(error)).scrollIntoView({ block: "nearest" });
    }
    element.removeAttribute("aria-busy");
  }
  return element;
}
