// Invitations: links with which people add their own faces.
import { ask, askToErase, dialog } from "./dialog.js";
import { h } from "./dom.js";
import { count, isPast, moment } from "./format.js";
import { field, select } from "./forms.js";
import { picture } from "./pictures.js";
import { shownName } from "./record.js";
import { reload } from "./router.js";
import { copyable } from "./secret.js";
import { actions, badge, button, card, notice } from "./widgets.js";

const LIFETIMES = [[1, "1 day"], [7, "7 days"], [30, "30 days"]];
const DAY_MILLISECONDS = 86_400_000;
const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;

function phoneWarning(url) {
  const { hostname, protocol } = new URL(url);
  const cause = LOOPBACK.test(hostname) ? "Its address leads only to this computer."
    : protocol !== "https:" && "Its address is not HTTPS, without which no browser opens a camera.";
  return cause && notice([
    h("strong", "This link will not work on a phone."), cause,
    " Whoever runs the server can set ", h("code", "public_url"), " to its HTTPS address.",
  ], "warn");
}

// The content policy allows no data: address as a picture.
const fromDataUrl = (url) =>
  new Blob([Uint8Array.from(atob(url.split(",")[1]), (letter) => letter.charCodeAt(0))]);

function reveal(person, { url, qr_code, expires_at }) {
  const link = copyable("Link", url);
  return dialog("Send this link",
    ["Whoever has it can add faces to ", h("b.name", shownName(person)),
      ` until ${moment(expires_at)}. It cannot be shown again.`],
    (close) => [
      phoneWarning(url),
      h("div.qr", picture(() => fromDataUrl(qr_code), "The link as a QR code", "link")),
      link.field,
      actions(link.button, button("Done", () => close(), { kind: "primary" })),
    ]);
}

// Gives whether a link was made.
export async function invite(collection, person) {
  const made = await ask({
    title: "Invite to enrol",
    text: [h("b.name", shownName(person)), " gets a link to a page that asks for their consent " +
      "and takes a few pictures of them. It can do nothing else."],
    fields: field("The link works for", select("days", LIFETIMES, 7)),
    action: "Make the link",
    submit: ({ days }) => collection.resource.at("identities", person.name, "invitations")
      .post({ expires_at: new Date(Date.now() + days * DAY_MILLISECONDS) }),
  });
  if (made) await reveal(person, made);
  return Boolean(made);
}

const isOpen = ({ expires_at, faces_left, blocked }) =>
  faces_left > 0 && !blocked && !isPast(expires_at);
const ending = ({ faces_left, blocked }) => (blocked ? "Blocked" : faces_left ? "Expired" : "Used");

const entry = (invitation) => h("li.link",
  h("div",
    h("span", `Made ${moment(invitation.created_at)}`),
    isOpen(invitation) && h("small",
      `${count(invitation.faces_left, "face")} left, until ${moment(invitation.expires_at)}`)),
  isOpen(invitation) ? badge("Open", "good") : badge(ending(invitation)));

const revoke = (resource) => askToErase({
  title: "Revoke the invitations?",
  text: "All of this person's links stop working at once. The faces that they added stay.",
  action: "Revoke",
  submit: resource.at("invitations").delete,
});

export const invitationsCard = (collection, person, resource, invitations) => card("Invitations",
  h("p.muted", "With a link, they can add their own faces from a phone."),
  h("ul.lines", invitations.map(entry).reverse()),
  actions(
    button("Invite", async () => (await invite(collection, person)) && reload(), { icon: "link" }),
    invitations.some(isOpen) &&
      button("Revoke", async () => (await revoke(resource)) && reload(), { kind: "risky" })));
