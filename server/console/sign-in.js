// Asks for a key.
import { signIn } from "./api.js";
import { h } from "./dom.js";
import { field, form, input } from "./forms.js";
import { logo, notice } from "./widgets.js";

// `refusal` is why the last key stopped working, if it did.
export function signInScreen(refusal) {
  const secret = input("secret", {
    type: "password", required: true, autofocus: true,
    pattern: "\\s*[!-~]+\\s*", title: "A key has only ASCII characters, and no spaces.",
  });
  return h("div.welcome",
    logo(),
    h("div", h("h1", "Sign in"), h("p.muted", "Enrol faces, and ask who is in a photo.")),
    refusal && notice(`You were signed out. ${refusal.message}`, "warn"),
    h("div.card", form({
      fields: field("Key", secret, "It is kept for this tab only."),
      action: "Sign in",
      submit: (values) => signIn(values.secret),
    })),
    h("small", "First time here? The admin key is in ", h("code", "admin.key"),
      " in the server's data folder, unless ", h("code", "FACED_ADMIN_KEY"), " sets it."));
}
