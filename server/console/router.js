// Places in the console. They live after the "#", which no server or proxy gets to log.

export const HOME = "#/";
export const KEYS = "#/keys";

// A person's name goes in the query, where any character is safe.
export function placeIn(collection, tab = "", name) {
  const query = name ? `?${new URLSearchParams({ name })}` : "";
  return `#/collections/${encodeURIComponent(collection)}/${tab}${query}`;
}

export function currentPlace() {
  const [path, query] = location.hash.split("?");
  const [, section, collection, tab] = path.split("/");
  return { section, collection, tab, name: new URLSearchParams(query).get("name") };
}

export const reload = () => dispatchEvent(new Event("hashchange"));

export function go(place) {
  if (location.hash === place) reload();
  else location.hash = place;
}
