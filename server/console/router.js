// Places in the console. They live after the "#", which no server or proxy gets to log.

export const HOME = "#/";
export const COMPARE = "#/compare";
export const KEYS = "#/keys";

// A person's `name` or a `search` goes in the query, where any character is safe.
export const placeIn = (collection, tab = "", query) =>
  `#/collections/${encodeURIComponent(collection)}/${tab}` +
  (query ? `?${new URLSearchParams(query)}` : "");

export function currentPlace() {
  const [path, query] = location.hash.split("?");
  const [, section, collection, tab] = path.split("/");
  const { name, search } = Object.fromEntries(new URLSearchParams(query));
  return { section, collection, tab, name, search };
}

export const reload = () => dispatchEvent(new Event("hashchange"));

export function go(place) {
  if (location.hash === place) reload();
  else location.hash = place;
}
