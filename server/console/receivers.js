// Where the events of visits are sent: webhooks, and MQTT brokers.
import { api } from "./api.js";
import { ask, askToErase } from "./dialog.js";
import { fill, h } from "./dom.js";
import { choiceOf } from "./filters.js";
import { count, moment } from "./format.js";
import { choices, field, input, row } from "./forms.js";
import { collectionNames } from "./paged.js";
import { reload } from "./router.js";
import { revealSecret } from "./secret.js";
import {
  actions, advanced, attempt, badge, button, emblem, emptyState, heading, notice,
} from "./widgets.js";

const KINDS = {
  webhook: {
    icon: "link", title: "Webhook", text: "A web address that gets each event, signed.",
    schemes: ["https", "http"], example: "https://example.org/visits",
  },
  mqtt: {
    icon: "broker", title: "MQTT", text: "A broker, such as Home Assistant's.",
    schemes: ["mqtt", "mqtts"], example: "mqtt://homeassistant.local",
  },
};

const EVENTS = {
  "visit.identified": "Someone is named",
  "visit.unknown": "Someone is not named",
  "visit.ended": "A visit ends",
};

function addressField(kind, value) {
  const { schemes, example } = KINDS[kind];
  return field("Address", input("url", {
    value, required: true, inputmode: "url", placeholder: example,
    pattern: `\\s*(${schemes.join("|")})://.+`,
    title: `It starts with ${schemes.join(":// or ")}://`,
  }));
}

const loginFields = (username, placeholder) => row(
  field("User name", input("username", { value: username, placeholder: "None" })),
  field("Password",
    input("password", { type: "password", autocomplete: "new-password", placeholder })));

function eventPicker(ticked = Object.keys(EVENTS)) {
  const boxes = Object.keys(EVENTS).map((value) =>
    h("input", { type: "checkbox", value, checked: ticked.includes(value) }));
  return {
    element: h("fieldset.ticks", h("legend", "Send an event when"),
      h("div", boxes.map((box) => h("label.check", box, h("span", EVENTS[box.value]))))),
    chosen() {
      const events = boxes.filter((box) => box.checked).map((box) => box.value);
      if (!events.length) throw new Error("Choose at least one event.");
      return events;
    },
  };
}

const topicFields = () => advanced(false,
  field("Topic", input("topic", { placeholder: "faced" })),
  field("Home Assistant's discovery topic", input("discovery_topic", { value: "homeassistant" }),
    "With it, each camera appears there by itself. Empty it for none."));

async function create(collections) {
  const events = eventPicker();
  const [address, topics] = [h("div.slot", addressField("webhook")), h("div.slot")];
  const kinds = choices("Kind", "kind", KINDS);
  kinds.addEventListener("change", ({ target: { value } }) => {
    fill(address, addressField(value, address.querySelector("input").value));
    fill(topics, value === "mqtt" && topicFields());
  });
  const created = await ask({
    title: "New receiver",
    text: "It will learn who came before a camera, and when.",
    fields: [
      kinds, address, loginFields(null, "None"),
      field("Collection", choiceOf("collection", "All collections", collections)),
      events.element, topics,
    ],
    action: "Create",
    submit: ({ kind, discovery_topic = "", ...fields }) => api.at("receivers")
      .post({ ...fields, ...(kind === "mqtt" && { discovery_topic }), events: events.chosen() }),
  });
  if (!created) return;
  if (created.secret)
    await revealSecret({
      title: "Copy the secret now",
      text: "With it, the receiver can check that an event came from here. It is not shown again.",
      label: "Secret",
      secret: created.secret,
    });
  reload();
}

function edit(receiver, resource) {
  const events = eventPicker(receiver.events);
  return ask({
    title: "Edit the receiver",
    fields: [
      addressField(receiver.kind, receiver.url), loginFields(receiver.username, "Unchanged"),
      events.element,
    ],
    action: "Save",
    submit: ({ url, username = "", password }) =>
      resource.patch({ url, username, password, events: events.chosen() }),
  });
}

const erase = (receiver, resource) => askToErase({
  title: "Delete this receiver?",
  text: [h("b.name", receiver.url), " will get no more events, not even those that wait."],
  submit: resource.delete,
});

const isFailing = ({ last_failure, delivered_at }) =>
  last_failure && !(delivered_at && new Date(delivered_at) > new Date(last_failure.time));

function stateBadge(receiver) {
  if (!receiver.enabled) return badge("Paused");
  if (isFailing(receiver)) return badge("Failing", "bad");
  return receiver.delivered_at ? badge("Working", "good") : badge("Nothing sent yet");
}

function entry(receiver) {
  const { kind, url, collection, enabled, waiting, dropped, delivered_at, last_failure } = receiver;
  const resource = api.at("receivers", receiver.id);
  const outcome = h("div.slot", { role: "status" }, isFailing(receiver) &&
    notice(`${moment(last_failure.time)}: ${last_failure.message}`, "warn"));
  const run = (act) => attempt(async () => (await act(receiver, resource)) && reload());
  async function test() {
    fill(outcome, notice("Sending a test…"));
    const { delivered, message } = await resource.at("test").post({}).catch((error) => error);
    fill(outcome, delivered ? notice("The test arrived.") : notice(message, "bad"));
  }
  return h("li.card.receiver",
    h("div.key", emblem(KINDS[kind].icon),
      h("div",
        h("p", h("strong.name", url), " ", stateBadge(receiver)),
        h("small", [
          KINDS[kind].title,
          receiver.topic && `topic ${receiver.topic}`,
          collection ?? "all collections",
          delivered_at && `last delivered ${moment(delivered_at)}`,
          waiting && `${count(waiting, "event")} waiting`,
          dropped && `${count(dropped, "event")} given up`,
        ].filter(Boolean).join(" · ")),
        h("small", receiver.events.map((event) => EVENTS[event] ?? event).join(" · ")))),
    outcome,
    actions(
      button("Send a test", test),
      button("Edit", run(edit)),
      button(enabled ? "Pause" : "Resume", run(() => resource.patch({ enabled: !enabled }))),
      button("Delete", run(erase), { kind: "risky" })));
}

export async function receiversScreen() {
  const [{ receivers }, collections] =
    await Promise.all([api.at("receivers").get(), collectionNames()]);
  return [
    heading(h("h1", "Events"), "Tell other programs who comes before a camera.",
      button("New receiver", () => create(collections), { kind: "primary", icon: "add" })),
    receivers.length ? h("ul.stack", receivers.map(entry)) :
      emptyState("broker", "Events go nowhere yet",
        "Send each visit to a web address, or through MQTT to Home Assistant."),
  ];
}
