// Numbers and times as people read them.

export const number = (value) => value.toLocaleString("en");

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

export const headcount = ({ identities, faces }) =>
  `${count(identities, "person", "people")} · ${count(faces, "face")}`;

export const distance = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });

// Rounded down, so that a score under the threshold never reads as 0.50.
export const score = (value) => (Math.floor(value * 100 + 1e-6) / 100).toFixed(2);

export const percent = (share) =>
  share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });

export const odds = (rate) => `1 in ${number(Math.round(1 / rate))}`;

export const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });

export const moment = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
