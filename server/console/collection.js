// One collection: its heading, and the tabs that the key may use.
import { api } from "./api.js";
import { INPUTS } from "./collections.js";
import { conflictsTab } from "./conflicts.js";
import { h } from "./dom.js";
import { enrolTab } from "./enrol.js";
import { headcount } from "./format.js";
import { icon } from "./icons.js";
import { identifyTab } from "./identify.js";
import { modelTab } from "./model.js";
import { peopleTab } from "./people.js";
import { probe } from "./probe.js";
import { HOME, placeIn } from "./router.js";
import { settingsTab } from "./settings.js";
import { sightingsTab } from "./sightings.js";
import { heading, linkButton, navLink } from "./widgets.js";

const IMAGES = ["photo", "crop"];
const TABS = [
  { id: "people", title: "People", show: peopleTab, roles: ["admin"] },
  { id: "enrol", title: "Enrol", show: enrolTab, roles: ["admin", "enroll"], inputs: IMAGES },
  {
    id: "identify", title: "Identify", show: identifyTab, roles: ["admin", "enroll", "identify"],
    inputs: IMAGES,
  },
  { id: "sightings", title: "Sightings", show: sightingsTab, roles: ["admin"], inputs: IMAGES },
  { id: "conflicts", title: "Conflicts", show: conflictsTab, roles: ["admin"], inputs: ["photo"] },
  { id: "model", title: "Model", show: modelTab, roles: ["admin"], inputs: ["crop", "matrix"] },
  { id: "settings", title: "Settings", show: settingsTab, roles: ["admin"] },
  // Photos need no training, so their owner meets its terms only by asking.
  { id: "model", title: "Advanced", show: modelTab, roles: ["admin"], inputs: ["photo"] },
];

// A tab's context has the collection's settings with its `resource`, whether the key is an `admin`,
// and recount(), to call when faces have come or gone, which gives the settings afresh.
export async function collectionScreen({ key, collection: name, tab: wanted, ...context }) {
  const admin = key.role === "admin";
  const resource = api.at("collections", name);
  const collection = { ...(admin ? await resource.get() : await probe(name)), resource };
  const tabs = TABS.filter((tab) =>
    tab.roles.includes(key.role) && (tab.inputs?.includes(collection.input) ?? true));
  const current = tabs.find((tab) => tab.id === wanted) ?? tabs[0];

  const counts = h("span", admin && ` · ${headcount(collection)}`);
  // A stale count is no reason to interrupt anyone.
  const recount = () => admin && resource.get().then((fresh) => {
    counts.textContent = ` · ${headcount(fresh)}`;
    return fresh;
  }, () => {});
  return [
    heading(h("h1", collection.name), [INPUTS[collection.input].title, counts],
      !admin && !key.collection && linkButton("Open another", HOME)),
    h("nav.tabs", { "aria-label": "Collection" }, tabs.map((tab) =>
      navLink(placeIn(name, tab.id), tab === current, icon(tab.id), tab.title))),
    await current.show({ ...context, key, collection, admin, recount }),
  ];
}
