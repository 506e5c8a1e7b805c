// Modal questions. The browser's own dialog keeps the focus inside, and closes on Escape.
import { session } from "./api.js";
import { h } from "./dom.js";
import { form } from "./forms.js";
import { button } from "./widgets.js";

// `build` gets the function that closes the dialog, whose argument becomes the promise's value.
export function dialog(title, text, build) {
  return new Promise((resolve) => {
    const close = (answer) => {
      element.close();
      resolve(answer);
    };
    const onclose = () => {
      element.remove();
      resolve();
    };
    const element = h("dialog", { "aria-label": title, onclose },
      h("div", h("h2", title), text && h("p.muted", text)), build(close));
    document.body.appendChild(element).showModal();
  });
}

// A form in a dialog, which stays open while `submit` fails. Gives what `submit` gave, or true;
// and nothing if it is dismissed.
export const ask = ({ title, text, submit = () => true, ...rest }) =>
  dialog(title, text, (close) => form({
    ...rest,
    cancel: button("Cancel", () => close()),
    submit: async (...values) => close((await submit(...values)) ?? true),
  }));

export const askToErase = (options) => ask({ action: "Delete", kind: "danger", ...options });

function dismiss() {
  for (const element of document.querySelectorAll("dialog")) element.close();
}

addEventListener("hashchange", dismiss);
session.addEventListener("change", dismiss);
