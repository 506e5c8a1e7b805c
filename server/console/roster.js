// Makes people of a list's rows, and finds their photos. It reads the plainer lists that
// `faced enroll` takes, by the same rules, and refuses what it would have to guess.

const YES = /^(yes|y|true|1)$/i;
const NO = /^(no|n|false|0)$/i;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d)?))?$/;
// What a spreadsheet makes of a long number.
const ROUNDED = /^\d([.,]\d+)?E\+\d+$/i;

const parts = (cell) => cell.split(/[;,|\n]/).map((part) => part.trim()).filter(Boolean);
const loose = (name) => name.normalize().toLowerCase();
const fieldName = (heading) => heading.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.join("_");

function refuse(message) {
  throw new Error(message);
}

function isEnabled(cell, allowing, barring) {
  if (allowing.test(cell) || /^(active|enabled)$/i.test(cell)) return true;
  if (barring.test(cell) || /^(inactive|disabled|suspended)$/i.test(cell)) return false;
  return cell ? refuse(`“${cell}” is neither yes nor no.`) : undefined;
}

// A day alone lasts to its end, in the browser's zone. Spreadsheets add midnight to it.
function expiry(cell) {
  if (/^(never)?$/i.test(cell)) return null;
  const [, day, given = "00:00"] = DATE.exec(cell) ?? [];
  const time = /^00:00(:00)?$/.test(given) ? "23:59:59" : given;
  // Date would take 30 February for a day in March.
  const exists = day && new Date(day).toJSON()?.startsWith(day);
  return (exists && new Date(`${day}T${time}`).toJSON()) ||
    refuse(`“${cell}” is not a date such as 2030-12-31.`);
}

// What a column can be: its title, the headings that suggest it, and how it fills in a person.
// Only one column may be any that is `single`.
export const ROLES = {
  name: {
    title: "Name",
    headings: /^(id|identity|(employee|staff|person|member|student|user)(id|no|number))$/,
    single: true,
    read: (cell, person) => (person.name = ROUNDED.test(cell)
      ? refuse(`The spreadsheet has rounded a number to ${cell}. Format the column as text.`)
      : cell || refuse("The name is empty.")),
  },
  display_name: {
    title: "Display name",
    headings: /^((display|full|employee|staff)?name|person)$/,
    single: true,
    read: (cell, { fields }) => (fields.display_name = cell || null),
  },
  groups: {
    title: "Groups",
    headings: /^(access)?groups?\d*$/,
    read: (cell, { fields }) => (fields.groups = [...fields.groups ?? [], ...parts(cell)]),
  },
  enabled: {
    title: "Active",
    headings: /^((is)?(enabled|active)|status)$/,
    read: (cell, { fields }) => fields.enabled === false ||
      (fields.enabled = isEnabled(cell, YES, NO) ?? fields.enabled),
  },
  suspended: {
    title: "Suspended",
    headings: /^(is)?(suspended|disabled|inactive|blocked)$/,
    read: (cell, { fields }) => fields.enabled === false ||
      (fields.enabled = isEnabled(cell, NO, YES) ?? fields.enabled),
  },
  expires_at: {
    title: "Expires",
    headings: /^((expires?|expiry|expiration)(at|on|date)?|(valid|access)?until|validto|enddate)$/,
    single: true,
    read: (cell, { fields }) => (fields.expires_at = expiry(cell)),
  },
  photos: {
    title: "Photo's file",
    headings: /^((photo|picture|image)(file(name)?|path)?|file(name)?)s?\d*$/,
    read: (cell, { photos }) => cell && photos.push(cell),
  },
  detail: {
    title: "A detail",
    read: (cell, { fields }, heading) => (fields.metadata_patch[fieldName(heading)] = cell || null),
  },
  unused: { title: "Leave out", read() {} },
};

export function guessRoles(headings) {
  const roles = headings.map((heading) => {
    const letters = fieldName(heading.split(/[([]/)[0])?.replaceAll("_", "");
    if (!letters) return "unused";
    return Object.keys(ROLES).find((role) => ROLES[role].headings?.test(letters)) ?? "detail";
  });
  if (!roles.includes("name") && roles.includes("display_name"))
    roles[roles.indexOf("display_name")] = "name";
  return roles;
}

function checkRoles(roles, headings) {
  if (!roles.includes("name")) refuse("Choose the column that has each person's name.");
  roles.forEach((role, i) => {
    if (ROLES[role].single && roles.indexOf(role) !== i)
      refuse(`Only one column can be “${ROLES[role].title}”.`);
  });
  const details = headings.filter((_, i) => roles[i] === "detail").map(fieldName);
  if (details.includes(undefined) || new Set(details).size < details.length)
    refuse("Each detail needs a heading of its own.");
}

// "London" beside "london" would be a second group, which no door's key knows of.
function checkSpelling(group, spellings) {
  const first = spellings.get(loose(group)) ?? group;
  if (first !== group) refuse(`The group “${group}” is spelt “${first}” further up.`);
  spellings.set(loose(group), group);
}

// Gives the `people`, each as {name, fields, photos}, and the `problems` of single rows.
export function readPeople([{ cells: headings }, ...rows], roles) {
  checkRoles(roles, headings);
  const [people, problems, rowOf, spellings] = [[], [], new Map(), new Map()];
  for (const { row, cells } of rows) {
    const person = { fields: { metadata_patch: {} }, photos: [] };
    try {
      if (cells.length !== headings.length)
        refuse(`It has ${cells.length} cells under ${headings.length} headings.`);
      roles.forEach((role, i) => ROLES[role].read(cells[i], person, headings[i]));
      for (const group of person.fields.groups ?? []) checkSpelling(group, spellings);
      if (rowOf.has(person.name)) refuse(`That name is in row ${rowOf.get(person.name)} too.`);
      rowOf.set(person.name, row);
      people.push(person);
    } catch ({ message }) {
      problems.push(`Row ${row}: ${message}`);
    }
  }
  return { people, problems };
}

const stem = (name) => name.replace(/\.[^.]*$/, "");

// Gives {image, identity} for each of the `files` that one person alone has a claim to: by naming
// it, or else by being its name, perhaps before a number as in "alice_2.jpg".
export function ownedPhotos(people, files) {
  const [named, namesakes] = [new Map(), new Map()];
  const claim = (claims, key, person) =>
    claims.set(loose(key), (claims.get(loose(key)) ?? new Set()).add(person));
  for (const person of people) {
    claim(namesakes, person.name, person);
    for (const path of person.photos.flatMap((cell) => [cell, ...parts(cell)]))
      claim(named, path.split(/[/\\]/).at(-1), person);
  }
  return files.flatMap((image) => {
    const name = loose(image.name);
    const asked = named.get(name) ?? named.get(stem(name));
    const [owner, rival] = asked ?? namesakes.get(stem(name)) ??
      namesakes.get(stem(name).replace(/[ _.(-]+\d+\)?$/, "")) ?? [];
    const isTheirs = owner && !rival && (asked || !owner.photos.length);
    return isTheirs ? { image, identity: owner.name } : [];
  });
}
