// The people of a collection: searched, filtered, sorted and selected.
import { fill, h } from "./dom.js";
import { choiceOf, filtered } from "./filters.js";
import { count, day, isPast } from "./format.js";
import { input, select } from "./forms.js";
import { icon } from "./icons.js";
import { invite } from "./links.js";
import { everything, paged } from "./paged.js";
import { personPage } from "./person.js";
import { picture } from "./pictures.js";
import { addPerson, groupNames, shownName, stateBadges } from "./record.js";
import { go, personPlace, placeIn, reload } from "./router.js";
import { selection } from "./selection.js";
import { actions, attempt, button, emptyState, linkButton } from "./widgets.js";

const STATES =
  [["", "Any state"], ["active", "Active"], ["disabled", "Suspended"], ["expired", "Expired"]];
const ORDERS = [
  ["", "By display name"], ["name", "By name"], ["newest", "Newest first"],
  ["expires_at", "Soonest to expire"],
];

async function firstCrop({ resource, input }, person) {
  if (input === "matrix" || !person.faces) return null;
  const { faces: [face] } = await resource.at("faces").get({ identity: person.name, limit: 1 });
  return face && resource.at("faces", face.id, "image").get();
}

const line = (text) => text && h("small.name", { title: text }, text);

const tile = (collection, person, tick) => h("li",
  h("a.portrait", { href: personPlace(collection.name, person.name) },
    picture(() => firstCrop(collection, person)),
    h("strong.name", { title: shownName(person) }, shownName(person)),
    line(shownName(person) !== person.name && person.name),
    line(person.groups.join(", ")),
    h("small", count(person.faces, "face")),
    person.expires_at && !isPast(person.expires_at) &&
      h("small", `Until ${day(person.expires_at)}`),
    h("span.chips", stateBadges(person))),
  tick);

function newcomerButtons(collection, groups, enrolLabel) {
  const hasPictures = collection.input !== "matrix";
  async function add() {
    const person = await addPerson(collection, groups());
    if (person) go(personPlace(collection.name, person.name));
  }
  async function addAndInvite() {
    const place = location.hash;
    const person = await addPerson(collection, groups(),
      { title: "Invite someone new", action: "Next" });
    if (!person) return;
    await invite(collection, person);
    if (location.hash === place) go(personPlace(collection.name, person.name));
  }
  return [
    hasPictures &&
      linkButton(enrolLabel, placeIn(collection.name, "enrol"), { kind: "primary", icon: "add" }),
    hasPictures && button("Invite", addAndInvite, { icon: "link" }),
    button("Add a person", add, { icon: "enrol" }),
  ];
}

const nobodyYet = (collection) => emptyState("people", "No one is enrolled yet",
  collection.input === "matrix"
    ? ["Send matrices to ", h("code", `POST /${collection.resource.address}/faces`), "."]
    : "Add a few pictures of each person, from files or the camera, or invite them to do it.",
  newcomerButtons(collection, () => [], "Enrol someone"));

const nobodyFound = ({ search, group, state }) => group || state || !search
  ? emptyState("search", "No one matches", "Try another group or state.")
  : emptyState("search", "No one by that name", ["No name contains “", h("bdi", search), "”."]);

function labelled(label, control) {
  control.setAttribute("aria-label", label);
  return control;
}

export async function peopleTab(context) {
  const { collection, name, query, signal, recount } = context;
  if (name) return personPage(context);
  if (!collection.identities) return nobodyYet(collection);

  const resource = collection.resource.at("identities");
  let groups = await groupNames(collection);
  const groupChoice = (chosen) => choiceOf("group", "All groups", groups, chosen);
  const groupBox = labelled("Group", groupChoice(query.group));
  const chosen = selection({ collection, groups: () => groups, onchange: attempt(onchange) });
  const placeholder = "Search by name";
  const searchBox = input("search", { type: "search", value: query.search, placeholder });
  const selectAllButton = button("Select all", attempt(selectAll), { icon: "check" });

  const list = await filtered({
    controls: [
      h("div.search", icon("search"), labelled(placeholder, searchBox)),
      groupBox,
      labelled("State", select("state", STATES, query.state)),
      labelled("Order", select("sort", ORDERS, query.sort)),
      selectAllButton,
    ],
    place: (values) => placeIn(collection.name, "people", values),
    signal,
    list(values) {
      // No change may reach someone whom the filter hides.
      chosen.select([]);
      return paged({
        resource,
        query: { ...values, sort: values.sort ?? "display_name" },
        member: "identities",
        list: h("ul.portraits"),
        render: (person) => tile(collection, person, chosen.tick(person)),
        empty: nobodyFound(values),
      });
    },
  });

  async function selectAll() {
    const values = list.values();
    const all = await everything(resource, "identities", values);
    if (values === list.values()) chosen.select(all);
  }

  async function onchange(left) {
    if (signal.aborted) return;
    if ((await recount())?.identities === 0) return reload();
    groups = await groupNames(collection);
    const { value } = groupBox;
    fill(groupBox, [...groupChoice(value).children]).value = value;
    await list.refresh();
    selectAllButton.focus({ preventScroll: true });
    chosen.select(left);
  }

  return [
    h("div.toolbar", actions(newcomerButtons(collection, () => groups, "Enrol"))),
    list.bar,
    list.results,
    chosen.bar,
  ];
}
