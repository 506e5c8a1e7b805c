// The audit trail: who changed what, and when.
import { api } from "./api.js";
import { h } from "./dom.js";
import { choiceOf, filtered, folded, periodFields } from "./filters.js";
import { count, moment } from "./format.js";
import { field, personInput } from "./forms.js";
import { collectionNames, everything, paged } from "./paged.js";
import { AUDIT, personPlace, withQuery } from "./router.js";
import { card, emptyState, heading } from "./widgets.js";

const HISTORY_PAGE = 5;

// Each makes a sentence from the person, the faces and the key that the event is about.
const SENTENCES = {
  enroll: ({ who, faces, identity }) => [`Enrolled ${faces}`, identity && [" for ", who]],
  move_face: ({ who }) => ["Moved a face to ", who],
  remove_face: ({ who }) => ["Moved a face away from ", who],
  delete_face: ({ who, faces, identity }) => [`Deleted ${faces}`, identity && [" of ", who]],
  create_identity: ({ who }) => ["Added ", who],
  change_identity: ({ who }) => ["Changed the record of ", who],
  rename_identity: ({ who }) => ["Renamed ", who],
  merge_identities: ({ who }) => ["Merged someone into ", who],
  delete_identity: ({ faces }) => `Erased a person with ${faces}`,
  export_identity: ({ who }) => ["Exported what is held on ", who],
  invite: ({ who }) => ["Invited ", who],
  revoke_invitations: ({ who }) => ["Revoked the invitations of ", who],
  block_invitation: ({ who }) => ["Blocked an invitation of ", who, " after too many wrong faces"],
  consent: ({ who }) => ["Recorded the consent of ", who],
  name_sightings: ({ who }) => ["Named a stranger's visits as ", who],
  delete_sighting: () => "Deleted a sighting",
  create_receiver: () => "Created a receiver of events",
  change_receiver: () => "Changed a receiver of events",
  delete_receiver: () => "Deleted a receiver of events",
  train: () => "Learned the enrolled faces afresh",
  create_collection: () => "Created a collection",
  change_collection: () => "Changed a collection's settings",
  delete_collection: () => "Deleted a collection",
  create_key: ({ key }) => ["Created the key ", key],
  revoke_key: ({ key }) => ["Revoked the key ", key],
};

// What to call each actor, by id. A key that was revoked has only the start of its id.
async function actorNames(invitations = []) {
  const keys = await everything(api.at("keys"), "keys");
  const names = new Map([
    ["admin", "the server's admin key"],
    ["automatic", "the server"],
    ...keys.map(({ id, label }) => [id, label]),
    ...invitations.map(({ id }) => [id, "their invitation"]),
  ]);
  return (id) =>
    names.get(id) ? h("bdi", names.get(id)) : h("code", { title: id }, id.slice(0, 8));
}

// On a person's own page, their collection and a link to them would say nothing.
function entry(event, nameOf, onOwnPage) {
  const { action, identity, collection, subject } = event;
  const sentence = SENTENCES[action]?.({
    identity,
    who: !identity ? "someone since erased" : onOwnPage ? h("bdi", identity)
      : h("a.name", { href: personPlace(collection, identity) }, identity),
    faces: count(event.faces, "face"),
    key: subject && nameOf(subject),
  });
  return h("li.event",
    h("div", h("span", sentence ?? action.replaceAll("_", " ")),
      h("small", collection && !onOwnPage ? `In ${collection}, by ` : "By ", nameOf(event.actor))),
    h("small", h("time", { datetime: event.time, title: event.time }, moment(event.time))));
}

export async function historyCard(collection, person, invitations) {
  const nameOf = await actorNames(invitations);
  return card("History", await paged({
    resource: api.at("audit"),
    query: { collection: collection.name, identity: person.name },
    member: "events",
    first: HISTORY_PAGE,
    list: h("ul.lines"),
    render: (event) => entry(event, nameOf, true),
    empty: h("p.muted", "The audit trail holds nothing on this person."),
  }));
}

export async function auditScreen({ key, query, signal }) {
  const [nameOf, collections] = await Promise.all([actorNames(), collectionNames()]);
  const list = await filtered({
    controls: [
      field("Person", personInput(
        { name: "identity", value: query.identity, placeholder: "Their whole name" })),
      !key.collection && field("Collection",
        choiceOf("collection", "All collections", collections, query.collection)),
      periodFields(query),
    ],
    place: (values) => withQuery(AUDIT, values),
    signal,
    list: (values) => paged({
      resource: api.at("audit"),
      query: values,
      member: "events",
      list: h("ul.card.lines"),
      render: (event) => entry(event, nameOf, false),
      empty: emptyState("history", "Nothing was recorded", values.identity
        ? "A person is found by their exact name, not their display name, and not once erased."
        : "Each change to people, collections and keys shows here."),
    }),
  });
  return [
    heading(h("h1", "Audit"), "Who changed what, newest first."), folded(list), list.results,
  ];
}
