// The strangers whom cameras have seen, a card for each, so that a regular visitor is named once.
import { runBatch } from "./batch.js";
import { askToErase } from "./dialog.js";
import { h } from "./dom.js";
import { count, instant, moment } from "./format.js";
import { nameFace } from "./naming.js";
import { paged } from "./paged.js";
import { sightingCrop } from "./sighting.js";
import { actions, button, emptyState, notice } from "./widgets.js";

const OTHERS_SHOWN = 4;

const bestOf = ({ id, sightings }) => sightings.find((each) => each.id === id);
const othersOf = ({ id, sightings }) => sightings.filter((each) => each.id !== id);

// The grouping can err, so each visit can be left out.
function name(collection, stranger) {
  const others = othersOf(stranger);
  const boxes = others.map(({ id, first_seen }) => h("input", {
    type: "checkbox", checked: true, value: id, "aria-label": `Visit of ${instant(first_seen)}`,
  }));
  return nameFace({
    collection,
    admin: true,
    text: "This face will be enrolled, so that they are named when they come again.",
    picture: sightingCrop(collection, bestOf(stranger)),
    more: others.length > 0 && h("fieldset.ticks.visits",
      h("legend", "Their other visits. Untick anyone else."),
      h("div", others.map((each, i) => h("label", sightingCrop(collection, each), boxes[i])))),
    enrol: (fields) => collection.resource.at("sightings", stranger.id, "enroll").post({
      ...fields,
      sightings: boxes.filter((box) => box.checked).map((box) => box.value),
    }),
  });
}

async function erase(collection, stranger) {
  const agreed = await askToErase({
    title: `Delete ${count(stranger.count, "visit")}?`,
    text: "They will be erased for good. If this stranger comes again, they are seen again.",
    fields: sightingCrop(collection, bestOf(stranger)),
  });
  return agreed && runBatch("Delete",
    stranger.sightings.map(({ id, first_seen }) => ({ id, name: instant(first_seen) })),
    ({ id }) => collection.resource.at("sightings", id).delete());
}

function strangerCard(collection, stranger, onchange) {
  const { first_seen, last_seen, sightings } = stranger;
  const cameras = [...new Set(sightings.map(({ source }) => source))];
  const run = (act) => async () => (await act(collection, stranger)) && onchange();
  return h("li.card.stranger",
    h("div.mosaic", [bestOf(stranger), ...othersOf(stranger).slice(0, OTHERS_SHOWN)]
      .map((each) => sightingCrop(collection, each))),
    h("div",
      h("h2", count(stranger.count, "visit")),
      h("small", `Last seen ${moment(last_seen)}`),
      stranger.count > 1 && h("small", `First seen ${moment(first_seen)}`),
      h("p.chips", cameras.map((camera) => h("span.badge.name", camera)))),
    actions(button("Name this person", run(name), { kind: "primary" }),
      button("Delete", run(erase), { kind: "risky" })));
}

export async function strangers({ collection, query, onchange }) {
  let complete;
  const content = await paged({
    resource: collection.resource.at("strangers"),
    query,
    member: "strangers",
    list: h("ul.collections"),
    render: (stranger) => strangerCard(collection, stranger, onchange),
    onpage: (page) => ({ complete } = page),
    empty: emptyState("person", "No strangers",
      "Whoever a camera sees clearly and cannot name shows here, with their visits together."),
  });
  return h("div.stack",
    !complete && notice("Only the newest visits are grouped. Set “Until” to see earlier ones."),
    h("div", content));
}
