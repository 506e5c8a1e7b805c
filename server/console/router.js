// Places in the console. They live after the "#", which no server or proxy gets to log.

export const HOME = "#/";
export const COMPARE = "#/compare";
export const KEYS = "#/keys";
export const AUDIT = "#/audit";
export const EVENTS = "#/events";

export function withQuery(place, query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return text ? `${place}?${text}` : place;
}

// A person's `name` or a filter goes in the query, where any character is safe.
export const placeIn = (collection, tab = "", query) =>
  withQuery(`#/collections/${encodeURIComponent(collection)}/${tab}`, query);

export const personPlace = (collection, name) => placeIn(collection, "people", { name });

export function currentPlace() {
  const [path, text] = location.hash.split("?");
  const [, section, collection, tab] = path.split("/");
  const query = Object.fromEntries(new URLSearchParams(text));
  return { section, collection, tab, name: query.name, query };
}

export const reload = () => dispatchEvent(new Event("hashchange"));

export function go(place) {
  if (location.hash === place) reload();
  else location.hash = place;
}
