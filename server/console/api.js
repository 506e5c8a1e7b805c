// Calls the API with the key, which is kept for this tab alone.

const STORED_KEY = "faced.key";

// Fires "change" when the key comes or goes. `detail` is the server's reason for refusing it.
export const session = new EventTarget();
const announce = (detail) => session.dispatchEvent(new CustomEvent("change", { detail }));

export const signedIn = () => STORED_KEY in sessionStorage;

export async function signIn(secret) {
  await send("GET", "v1/key", { secret });
  sessionStorage.setItem(STORED_KEY, secret);
  announce();
}

export function signOut(reason) {
  sessionStorage.removeItem(STORED_KEY);
  announce(reason);
}

const failure = (code, message, transient = false) =>
  Object.assign(new Error(message), { code, transient });

// In place of the server's messages that could meet any owner with the field's terms.
const PLAIN_MESSAGES = {
  network_changed: "The server's way of recognising faces has changed, so it must read the " +
    "enrolled faces again. Try again later.",
};

async function refusal(response) {
  // A proxy's own error page is not JSON.
  const { error } = await response.json().catch(() => ({}));
  const message = PLAIN_MESSAGES[error?.code] ?? error?.message ??
    `The server answered with the status ${response.status}.`;
  const code = error?.code ?? (response.status === 413 ? "body_too_large" : undefined);
  return failure(code, message, response.status >= 500);
}

const given = (fields) => Object.entries(fields).filter(([, value]) => value != null);

// A file goes as a form, which spares it base64 and needs no media type.
function encode(fields) {
  if (!Object.values(fields).some((value) => value instanceof Blob))
    return new Blob([JSON.stringify(fields)], { type: "application/json" });
  const form = new FormData();
  for (const [name, value] of given(fields)) form.append(name, value);
  return form;
}

// After one of these, the next requests would fail alike.
export const isFatal = ({ code }) =>
  ["unreachable", "missing_key", "invalid_key", "key_expired", "collection_not_found"]
    .includes(code);

async function respond(method, address, options = {}) {
  const { fields, signal, secret = sessionStorage.getItem(STORED_KEY) } = options;
  if (!secret) throw failure("missing_key", "Sign in first.");
  const headers = { Authorization: `Bearer ${secret}` };
  const body = fields && encode(fields);
  const response = await fetch(address, { method, headers, body, signal }).catch(() => {
    throw failure("unreachable", "The server cannot be reached. Check that it is running.", true);
  });
  if (response.ok) return response;
  const error = await refusal(response);
  if (response.status === 401 && secret === sessionStorage.getItem(STORED_KEY)) signOut(error);
  throw error;
}

async function send(...request) {
  const response = await respond(...request);
  if (response.status === 204) return null;
  return response.headers.get("Content-Type")?.includes("json") ? response.json() : response.blob();
}

// Each method gives JSON or a Blob, or throws an Error with the server's message and `code`. It is
// `transient` if the same request may yet succeed.
class Resource {
  constructor(address) {
    this.address = address;
  }

  at(...segments) {
    return new Resource([this.address, ...segments.map(encodeURIComponent)].join("/"));
  }

  #with(query = {}) {
    const text = given(query).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    return this.address + (text.length ? `?${text.join("&")}` : "");
  }

  get = (query) => send("GET", this.#with(query));
  // Gives the Response, whose body is still to be read.
  open = (query, signal) => respond("GET", this.#with(query), { signal });
  // Gives null for a person who is not there.
  find = () => this.get().catch((error) => {
    if (error.code !== "identity_not_found") throw error;
    return null;
  });
  put = (fields) => send("PUT", this.address, { fields });
  post = (fields) => send("POST", this.address, { fields });
  patch = (fields) => send("PATCH", this.address, { fields });
  delete = () => send("DELETE", this.address);
}

export const api = new Resource("v1");
