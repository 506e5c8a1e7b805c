// The model that serves, its calibration and basis pictures, and the progress of training.
import { fill, h, measure, pause, say } from "./dom.js";
import { distance, headcount, moment, number, odds } from "./format.js";
import { DESCRIPTORS, METHODS } from "./methods.js";
import { picture } from "./pictures.js";
import { trainForm } from "./train.js";
import { badge, card, facts, notice, problem } from "./widgets.js";

const BASES_SHOWN = 16;
const TICK_MILLISECONDS = 250;
const TICKS_AT_REST = 12;

const CALIBRATIONS = {
  measured: ["Measured", "good"],
  extrapolated: ["Extrapolated"],
  prior: ["Prior"],
  setting: ["Fixed", "warn"],
  none: ["None", "warn"],
};

const STATES = {
  idle: "A choice is compared with the present model before it replaces it.",
  scheduled: "Automatic training will start soon.",
  queued: "Waiting for its turn…",
  running: "Training…",
  failed: "The last run failed. The present model keeps serving.",
};

const shape = ([rows, columns]) => (columns === 1 ? number(rows) : `${rows} × ${columns}`);

const overview = (model) => card(["Model", badge(`Version ${model.model}`)],
  model.error && problem(model.error),
  facts({
    Method: model.method
      ? [METHODS[model.method].title, model.options.whiten && ", whitened"]
      : "Fixed projection",
    Descriptor: [DESCRIPTORS[model.descriptor].title, model.network && ` (${model.network})`],
    Features: `${shape(model.input_shape)} → ${shape(model.shape)}`,
    Metric: model.metric === "cosine" ? "Cosine" : "Euclidean",
    "Trained on": model.method &&
      headcount({ identities: model.trained_identities, faces: model.trained_faces }),
    Trained: model.method && moment(model.trained_at),
  }),
  model.erasure_pending &&
    notice("This model may have learned from a face since deleted. It is due to be replaced."));

function calibration(model) {
  const { status, reason, false_match_rate, threshold, verify_threshold } = model.calibration;
  // A network's statistics give each pair of faces a threshold of its own.
  const term = model.network && status === "prior" ? "Typical threshold" : "Threshold";
  return card(["Calibration", badge(...CALIBRATIONS[status])],
    h("p.muted", reason ?? (status === "setting"
      ? "The threshold is the one in the settings."
      : "The threshold was measured on this collection's own people.")),
    status !== "none" && facts({
      "Strangers named": status !== "setting" && `Aims at ${odds(false_match_rate)}`,
      [`${term} to identify`]: distance(threshold),
      [`${term} to verify`]: distance(verify_threshold),
    }));
}

function bases({ resource }, model) {
  if (!model.method)
    return card("Basis pictures", h("p.muted", "They will show here once a method is trained."));
  const total = model.shape[0] * model.shape[1];
  const [rows, columns] = model.input_shape;
  const pixels = model.descriptor === "pixels";
  const pictures = Array.from({ length: Math.min(total, BASES_SHOWN) }, (_, i) =>
    h("li", picture(() => resource.at("model", "bases", i).get(), `Basis ${i + 1}`, "matrix")));
  return card(["Basis pictures", badge(`${pictures.length} of ${number(total)}`)],
    h("p.muted", "Each is the pattern that one feature responds to.",
      !pixels && model.descriptor !== "matrix" && " They look like faces only with Pixels."),
    pixels
      ? measure(h("ol.bases", pictures), { ratio: columns / rows })
      : h("ol.bases.coarse", pictures));
}

export async function modelTab({ collection, signal }) {
  const resource = collection.resource.at("model");
  const cards = h("div.stack");
  const [state, trouble] = [h("p.muted", { role: "status" }), h("div.slot")];
  const progress = h("progress", { "aria-label": "Training" });
  let shown, busy;

  function update({ training, ...model }) {
    const wasBusy = busy;
    busy = ["queued", "running"].includes(training.state);
    Object.assign(progress, { hidden: !busy, value: training.progress });
    if (training.state !== "idle" || !shown) say(state, STATES[training.state]);
    else if (wasBusy || model.model !== shown.model)
      say(state, `Version ${model.model} is serving.`);
    complain(training.error);
    if (JSON.stringify(model) !== JSON.stringify(shown))
      fill(cards, overview(model), calibration(model), bases(collection, model));
    shown = model;
  }

  function complain(error) {
    if (trouble.textContent !== error?.message) fill(trouble, error && problem(error));
  }

  async function follow() {
    for (let tick = 1; await pause(TICK_MILLISECONDS), !signal.aborted; tick++)
      if (!document.hidden && (busy || tick % TICKS_AT_REST === 0))
        await resource.get().then(update, complain);
  }

  function onstart(model) {
    update(model);
    state.parentElement.scrollIntoView({ block: "nearest" });
  }

  update(await resource.get());
  follow();
  return [
    collection.input === "photo" &&
      notice("Photos need nothing from this page. It is for trying other ways to compare faces."),
    h("div.split", cards,
      card("Train", state, progress, trouble, trainForm({ collection, signal }, onstart))),
  ];
}
