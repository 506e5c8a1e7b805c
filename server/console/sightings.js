// Who came before the cameras: a live timeline, and the review of strangers.
import { fill, h, say } from "./dom.js";
import { download } from "./files.js";
import { choiceOf, filtered, folded, periodFields } from "./filters.js";
import { count } from "./format.js";
import { field, personInput, select } from "./forms.js";
import { suggestPeople } from "./naming.js";
import { everything } from "./paged.js";
import { placeIn } from "./router.js";
import { strangers } from "./strangers.js";
import { timeline } from "./timeline.js";
import { actions, attempt, badge, button, emptyState, linkButton, navLink } from "./widgets.js";

const KINDS = [["", "Everyone"], ["true", "Named"], ["false", "Not named"]];

const switchedOff = (collection) => emptyState("sightings", "Sightings are not kept",
  "This collection can record who came before its cameras and when, with a picture of each face. " +
  "To begin, choose how many days to keep them.",
  linkButton("Open the settings", placeIn(collection.name, "settings"), { kind: "primary" }));

const noCamera = (collection) => emptyState("camera", "No camera has seen anyone yet",
  ["Visits show here as they happen. To add a camera, run ",
    h("code", `faced watch ${collection.name} ADDRESS`), " with the address of its video."]);

const nothingFound = (collection, query) => Object.values(query).some(Boolean)
  ? emptyState("search", "No sightings match", "Try another person, camera or time.")
  : emptyState("sightings", "No one has come lately",
    `Sightings are kept for ${count(collection.sighting_days, "day")}. New ones show here.`);

// A person is found only by their whole name, so part of one is no error.
function unknownName(error) {
  if (error.code !== "identity_not_found") throw error;
  return emptyState("search", "No one by that name", "Type the whole name, or pick a suggestion.");
}

async function timelineView({ collection, query, signal, recount }, cameraBox) {
  const person = personInput({ name: "identity", value: query.identity, placeholder: "Anyone" });
  const state = h("span", { role: "status" });
  const trouble = h("small");
  function onstate(live, error) {
    fill(state, live ? badge("Live", "good") : badge("Reconnecting…", "warn"));
    say(trouble, error?.code && error.message || "");
  }
  function onarrival({ source }) {
    if (![...cameraBox.options].some(({ value }) => value === source))
      cameraBox.append(h("option", { value: source }, source));
  }
  const list = await filtered({
    controls: [
      field("Person", person), suggestPeople(collection, person),
      field("Camera", cameraBox),
      field("Show", select("known", KINDS, query.known)),
      periodFields(query),
    ],
    place: (values) => placeIn(collection.name, "sightings", values),
    signal,
    list(values, showing) {
      fill(state);
      return timeline({
        collection,
        query: values,
        signal: showing,
        empty: cameraBox.length > 1 ? nothingFound(collection, values) : noCamera(collection),
        onstate,
        onarrival,
        onnamed: () => changed(list, recount),
      }).catch(unknownName);
    },
  });
  const save = () => download(collection.resource.at("sightings"),
    { ...list.values(), format: "csv" }, `${collection.name}-sightings.csv`);
  return [list, [button("Download CSV", attempt(save), { icon: "download" }), state, trouble]];
}

async function strangersView({ collection, query, signal, recount }, cameraBox) {
  const list = await filtered({
    controls: [field("Camera", cameraBox), periodFields(query)],
    place: (values) => placeIn(collection.name, "sightings", { view: "strangers", ...values }),
    signal,
    list: (values) =>
      strangers({ collection, query: values, onchange: () => changed(list, recount) }),
  });
  return [list];
}

async function changed(list, recount) {
  recount();
  await list.refresh();
  list.results.focus({ preventScroll: true });
}

export async function sightingsTab(context) {
  const { collection, query } = context;
  if (!collection.sighting_days) return switchedOff(collection);
  const cameras = await everything(collection.resource.at("sources"), "sources");
  const cameraBox =
    choiceOf("source", "All cameras", cameras.map(({ name }) => name).sort(), query.source);
  const reviewing = query.view === "strangers";
  const [list, tools] = await (reviewing ? strangersView : timelineView)(context, cameraBox);
  return [
    h("div.toolbar",
      h("nav.views", { "aria-label": "Sightings" },
        navLink(placeIn(collection.name, "sightings"), !reviewing, "Timeline"),
        navLink(placeIn(collection.name, "sightings", { view: "strangers" }), reviewing,
          "Strangers")),
      actions(tools)),
    folded(list),
    list.results,
  ];
}
