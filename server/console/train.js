// The form that chooses a method, and trains it once the owner has seen how it compares.
import { askToReplace, compare } from "./preview.js";
import { fill, h } from "./dom.js";
import { checkbox, field, form, numberInput, row, select } from "./forms.js";
import { DESCRIPTORS, METHODS } from "./methods.js";

const DEFAULTS = "Lets the server choose what suits this collection.";

const optional = (label, name, attributes = { min: 1 }) =>
  field(label, numberInput(name, { placeholder: "Automatic", ...attributes }));

const FRACTION = { min: 0, step: "any" };

const DIMS = {
  features: () => optional("Features", "dims"),
  columns: () => optional("Columns", "dims"),
  both: () => [optional("Rows", "rows"), optional("Columns", "columns")],
};

const OPTIONS = {
  pca_dims: () => optional("PCA features", "pca_dims"),
  iterations: () => optional("Iterations", "iterations"),
  ridge: () => optional("Ridge", "ridge", FRACTION),
  alpha: () => optional("Alpha", "alpha", FRACTION),
  unmixing: () =>
    field("Unmixing", select("unmixing", [["pinv", "Least squares"], ["fcls", "Constrained"]])),
  pca: () => checkbox("pca", false, "PCA first"),
};

const methodFields = ({ keeps, options }) => [
  row(DIMS[keeps](), options.map((name) => OPTIONS[name]())),
  checkbox("whiten", false, "Whiten", "Plays down what varies between faces of one person."),
];

function descriptorField(collection) {
  const options = Object.entries(DESCRIPTORS)
    .filter(([, { inputs }]) => inputs.includes(collection.input))
    .map(([name, { title }]) => [name, title]);
  return options.length > 1 && field("Descriptor",
    select("descriptor", options, collection.descriptor), "What the method sees of each face.");
}

// `onstart` gets the model's state once the server has taken the request.
export function trainForm({ collection, signal }, onstart) {
  const about = h("span", DEFAULTS);
  const options = h("div.slot");
  const waiting = h("p.muted", { role: "status", hidden: true }, "Trying both on your faces…");
  const titles = Object.entries(METHODS).map(([name, { title }]) => [name, title]);
  const method = select("method", [["", "Recommended"], ...titles]);
  method.addEventListener("change", () => {
    const chosen = METHODS[method.value];
    fill(about, chosen?.text ?? DEFAULTS);
    fill(options, chosen && methodFields(chosen));
  });
  return form({
    fields: [field("Method", method, about), options, descriptorField(collection), waiting],
    action: "Compare",
    async submit({ rows, columns, ...fields }) {
      if (!rows !== !columns) throw new Error("Give both rows and columns, or neither.");
      if (rows) fields.dims = [rows, columns];
      waiting.hidden = false;
      const preview = await compare(collection, fields).finally(() => (waiting.hidden = true));
      if (signal.aborted) return;
      const train = () => collection.resource.at("train").post(fields);
      const model = await askToReplace(collection, preview, train);
      if (model) onstart(model);
    },
  });
}
