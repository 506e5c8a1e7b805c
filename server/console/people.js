// The people of a collection, with a search.
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { input } from "./forms.js";
import { icon } from "./icons.js";
import { paged } from "./paged.js";
import { personPage } from "./person.js";
import { picture } from "./pictures.js";
import { placeIn } from "./router.js";
import { emptyState, linkButton, problem } from "./widgets.js";

const TYPING_MILLISECONDS = 150;

async function firstCrop({ resource, input }, person) {
  if (input === "matrix" || !person.faces) return null;
  const { faces: [face] } = await resource.at("faces").get({ identity: person.name, limit: 1 });
  return face && resource.at("faces", face.id, "image").get();
}

const tile = (collection, person) =>
  h("li", h("a.portrait", { href: placeIn(collection.name, "people", { name: person.name }) },
    picture(() => firstCrop(collection, person)),
    h("strong.name", { title: person.name }, person.name),
    h("small", count(person.faces, "face"))));

const enrolButton = (collection, label) => collection.input !== "matrix" &&
  linkButton(label, placeIn(collection.name, "enrol"), { kind: "primary", icon: "add" });

const nobodyYet = (collection) => emptyState("people", "No one is enrolled yet",
  collection.input === "matrix"
    ? ["Send matrices to ", h("code", `POST /${collection.resource.address}/faces`), "."]
    : "Add a few pictures of each person, from files or the camera.",
  enrolButton(collection, "Enrol someone"));

const listPeople = (collection, search) => paged({
  resource: collection.resource.at("identities"),
  query: { search: search || null },
  member: "identities",
  list: h("ul.portraits"),
  render: (person) => tile(collection, person),
  empty: emptyState("search", "No one by that name",
    ["No name contains “", h("bdi", search), "”."]),
});

export async function peopleTab(context) {
  const { collection, name, search: initial = "" } = context;
  if (name) return personPage(context);
  if (!collection.identities) return nobodyYet(collection);

  const results = h("div", await listPeople(collection, initial));
  let timer;
  async function search() {
    const text = box.value;
    const found = await listPeople(collection, text.trim()).catch(problem);
    if (box.value !== text || context.signal.aborted) return;
    fill(results, found);
    // Going back from a person then returns to these results.
    history.replaceState(null, "", placeIn(collection.name, "people", { search: text.trim() }));
  }
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_MILLISECONDS);
  };
  const label = "Search by name";
  const box = input("search",
    { type: "search", value: initial, placeholder: label, "aria-label": label, oninput });
  return [
    h("div.toolbar", h("div.search", icon("search"), box), enrolButton(collection, "Enrol")),
    results,
  ];
}
