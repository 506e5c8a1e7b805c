// Numbers and times as people read them.

export const number = (value) => value.toLocaleString("en");

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

export const people = (value) => count(value, "person", "people");

export const headcount = ({ identities, faces }) =>
  `${people(identities)} · ${count(faces, "face")}`;

// "3 done · 1 failed", from the number of each outcome.
export const tally = (outcomes) => Object.entries(outcomes).filter(([, value]) => value)
  .map(([outcome, value]) => `${number(value)} ${outcome}`).join(" · ");

export const distance = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });

// Rounded down, so that a score under the threshold never reads as 0.50.
export const score = (value) => (Math.floor(value * 100 + 1e-6) / 100).toFixed(2);

export const percent = (share) =>
  share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });

export const odds = (rate) => `1 in ${number(Math.round(1 / rate))}`;

export const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });

export const moment = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// To the second, and without the date if that is today's.
export const instant = (time) => new Date(time).toLocaleString([],
  { dateStyle: day(time) === day(Date.now()) ? undefined : "medium", timeStyle: "medium" });

export const duration = (seconds) => seconds < 90
  ? count(Math.round(seconds), "second") : count(Math.round(seconds / 60), "minute");

// A null time is never.
export const isPast = (time) => time != null && new Date(time) <= Date.now();
