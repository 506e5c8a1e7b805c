// What the server tells only once, shown so that it can be copied.
import { dialog } from "./dialog.js";
import { fill } from "./dom.js";
import { field, input } from "./forms.js";
import { icon } from "./icons.js";
import { actions, button } from "./widgets.js";

// Gives a `field` with the text, and a `button` if the browser lets this page copy.
export function copyable(label, text) {
  const box = input("secret", { value: text, readonly: true, onfocus: () => box.select() });
  const copy = ({ currentTarget }) => navigator.clipboard.writeText(text).then(
    () => fill(currentTarget, icon("check"), "Copied"), () => box.focus());
  return {
    field: field(label, box),
    button: navigator.clipboard && button("Copy", copy, { icon: "copy" }),
  };
}

export function revealSecret({ title, text, label, secret }) {
  const shown = copyable(label, secret);
  return dialog(title, text, (close) =>
    [shown.field, actions(shown.button, button("Done", () => close(), { kind: "primary" }))]);
}
