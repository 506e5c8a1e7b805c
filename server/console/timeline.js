// The sightings that pass a filter, newest first, kept up to date from the server's stream.
import { fill, h } from "./dom.js";
import { PAGE_SIZE, paged } from "./paged.js";
import { sightingCrop, sightingLine } from "./sighting.js";
import { follow } from "./stream.js";

// After this many new ones the list starts afresh, so that a screen can stay open for weeks.
const MOST_ARRIVALS = 500;

// The stream is not asked to filter, since it would not tell of one that stops passing.
const passes = (sighting, { identity, source, known, since, until }) => {
  const time = new Date(sighting.first_seen);
  return (!identity || sighting.identity === identity.normalize()) &&
    (!source || sighting.source === source) &&
    (!known || known === String(sighting.identity !== null)) &&
    (!since || time >= new Date(since)) && (!until || time < new Date(until));
};

// `onstate` gets whether it is live, and else the error if any. `onarrival` gets each new sighting.
export async function timeline({ collection, query, signal, empty, onstate, onarrival, onnamed }) {
  const resource = collection.resource.at("sightings");
  const holder = h("div.timeline", { tabindex: -1 });
  let list, rows, arrivals;

  function remove(id) {
    rows.get(id)?.item.remove();
    rows.delete(id);
  }

  function render(sighting) {
    const { id, quality, has_face, first_seen } = sighting;
    const old = rows.get(id);
    if (JSON.stringify(old?.sighting) === JSON.stringify(sighting)) return old.item;
    const item = old?.item ?? h("li.sighting", { "data-time": first_seen });
    const hadFocus = item.contains(document.activeElement);
    const sameFace = old?.sighting.quality === quality && old.sighting.has_face === has_face;
    fill(item, sameFace ? item.firstChild : sightingCrop(collection, sighting),
      sightingLine(collection, sighting, {
        onnamed,
        onerased() {
          remove(id);
          holder.focus({ preventScroll: true });
        },
      }));
    if (hadFocus) item.querySelector("a, button").focus({ preventScroll: true });
    rows.set(id, { sighting, item });
    return item;
  }

  async function load() {
    [list, rows, arrivals] = [h("ul.card.lines"), new Map(), 0];
    fill(holder, await paged({ resource, query, member: "sightings", list, render, empty: list }),
      empty);
  }

  async function receive(sighting) {
    if (!passes(sighting, query)) return remove(sighting.id);
    if (rows.has(sighting.id)) return render(sighting);
    // Times in one format sort as text. A recording's may lie beyond the pages that are shown.
    const next = [...list.children].find(({ dataset }) => dataset.time <= sighting.first_seen);
    if (!next && holder.querySelector(".more button")) return;
    list.insertBefore(render(sighting), next ?? null);
    onarrival(sighting);
    if (++arrivals > MOST_ARRIVALS) await load();
  }

  async function catchUp() {
    const { sightings, next_cursor } = await resource.get({ ...query, limit: PAGE_SIZE });
    const newestShown = list.firstChild?.dataset.time ?? "";
    // More was missed than a page holds.
    if (next_cursor && sightings.at(-1).first_seen > newestShown) await load();
    else for (const sighting of sightings) await receive(sighting);
    if (!signal.aborted) onstate(true);
  }

  await load();
  follow({
    resource: resource.at("stream"),
    signal,
    onopen: catchUp,
    onevent: receive,
    onbreak: (error) => onstate(false, error),
  });
  return holder;
}
