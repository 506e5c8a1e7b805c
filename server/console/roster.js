// Makes people of a list's rows, and finds their photos. It reads the plainer lists that
// `faced enroll` takes, by the same rules, and refuses what it would have to guess.

const YES = /^(yes|y|true|t|1|on|wahr|ja|vrai|oui|verdadero|sí)$/i;
const NO = /^(no|n|false|f|0|off|falsch|nein|faux|non|falso)$/i;
const [ACTIVE, INACTIVE] = [/^(active|enabled)$/i, /^(inactive|disabled|suspended)$/i];
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d)?))?$/;
// What a spreadsheet makes of a number, as in 1.2E+11, 12.0 or 1,200; and of a failed formula.
const REWRITTEN = /^\d+(([.,]\d+)?E\+\d+|[.,]0+|(,\d{3})+)$/i;
const FAILED = /^#(N\/A|REF!|VALUE!|NAME\?|DIV\/0!|NUM!|NULL!|#+)$/i;
// Stands for the name or the display name, until the other columns are known.
const PLAIN_NAME = /^(name|person(name)?)$/;

const parts = (cell) => cell.split(/[;,|\n]/).map((part) => part.trim()).filter(Boolean);
const loose = (name) => name.normalize().toLowerCase();
const fieldName = (heading) => heading.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu)?.join("_");

function refuse(message) {
  throw new Error(message);
}

function isEnabled(cell, allowing, barring) {
  if (allowing.test(cell) || ACTIVE.test(cell)) return true;
  if (barring.test(cell) || INACTIVE.test(cell)) return false;
  return cell ? refuse(`“${cell}” is neither yes nor no.`) : undefined;
}

// A day alone lasts to its end, in the browser's zone. Spreadsheets add midnight to it.
function expiry(cell) {
  if (/^(never)?$/i.test(cell)) return null;
  const [, day, given = "00:00"] = DATE.exec(cell) ?? [];
  const time = new Date(`${day}T${given}`);
  // Date would take 30 February for a day in March.
  if (!time.toJSON() || !new Date(day).toJSON()?.startsWith(day))
    refuse(`“${cell}” is not a date such as 2030-12-31.`);
  if (/^00:00(:00)?$/.test(given)) time.setHours(24);
  return day.startsWith("9999") ? null : time.toJSON();
}

function checkName(name) {
  if (!name) refuse("The name is empty.");
  if (REWRITTEN.test(name))
    refuse(`The spreadsheet has rounded or rewritten a number as ${name}. Format it as text.`);
  if (/^(grand |sub)?totals?:?$/i.test(name)) refuse("This is a row of totals. Remove it.");
}

const isAnswer = (cell) => [YES, NO, ACTIVE, INACTIVE].some((words) => words.test(cell));
const readDetail = (cell, { fields }, heading) =>
  (fields.metadata_patch[fieldName(heading)] = cell || null);

// What a column can be: its title, the headings that suggest it, and how it fills in a person.
// Only one column may be any that is `single`. `fits` tells its cells from those of others.
export const ROLES = {
  name: {
    title: "Name",
    headings: /^(id|identity|(employee|staff|person(nel)?|member|student|user)(id|no|number))$/,
    single: true,
  },
  display_name: {
    title: "Display name",
    headings: /^(display|full|employee|staff)name$/,
    single: true,
  },
  first_name: { title: "First name", headings: /^(first|given|fore)name$/, read: readDetail },
  last_name: { title: "Last name", headings: /^(last|family|sur)name$/, read: readDetail },
  groups: {
    title: "Groups",
    headings: /^(access)?groups?\d*$/,
    read: (cell, { fields }) => (fields.groups = [...fields.groups ?? [], ...parts(cell)]),
  },
  enabled: {
    title: "Active",
    headings: /^((is)?(enabled|active)|status)$/,
    fits: isAnswer,
    read: (cell, { fields }) => fields.enabled === false ||
      (fields.enabled = isEnabled(cell, YES, NO) ?? fields.enabled),
  },
  suspended: {
    title: "Suspended",
    headings: /^(is)?(suspended|disabled|inactive|blocked)$/,
    fits: isAnswer,
    read: (cell, { fields }) => fields.enabled === false ||
      (fields.enabled = isEnabled(cell, NO, YES) ?? fields.enabled),
  },
  expires_at: {
    title: "Expires",
    headings: /^((expires?|expiry|expiration)(at|on|date)?|(valid|access)?until|validto|enddate)$/,
    fits: (cell) => /^\d+[-/.]\w+[-/.]\d/.test(cell),
    single: true,
    read: (cell, { fields }) => (fields.expires_at = expiry(cell)),
  },
  photos: {
    title: "Photo's file",
    headings: /^((photo|picture|image)(file(name)?|name|path|url)?|file(name)?)s?\d*$/,
    fits: (cell) => /\.(jpe?g|png|webp|heic)$/i.test(cell),
  },
  detail: { title: "A detail", read: readDetail },
  unused: { title: "Leave out" },
};

export function guessRoles(headings) {
  const roles = headings.map((heading) => {
    const letters = fieldName(heading.split(/[([]/)[0])?.replaceAll("_", "");
    if (!letters) return "unused";
    if (PLAIN_NAME.test(letters)) return "plain";
    return Object.keys(ROLES).find((role) => ROLES[role].headings?.test(letters)) ?? "detail";
  });
  const recast = (from, to) => roles.forEach((role, i) => role === from && (roles[i] = to));
  if (roles.includes("name") && !roles.includes("display_name")) recast("plain", "display_name");
  else recast("plain", headings.map(fieldName).includes("id") ? "detail" : "name");
  if (!roles.includes("name")) recast("display_name", "name");
  return roles;
}

// The cell of this role, or else the first name with the last, or else undefined.
function wholeName(role, cells, roles) {
  const [whole, first, last] =
    [role, "first_name", "last_name"].map((each) => cells[roles.indexOf(each)]);
  return whole ?? (first === undefined || last === undefined ? whole : `${first} ${last}`.trim());
}

function checkRoles(roles, headings) {
  if (wholeName("name", headings, roles) === undefined)
    refuse("Choose the column that has each person's name.");
  roles.forEach((role, i) => {
    if (ROLES[role].single && roles.indexOf(role) !== i)
      refuse(`Only one column can be “${ROLES[role].title}”.`);
  });
  const details = headings.filter((_, i) => ROLES[roles[i]].read === readDetail).map(fieldName);
  if (details.includes(undefined) || new Set(details).size < details.length)
    refuse("Each detail needs a heading of its own.");
}

// "London" beside "london" would be a second group, which no door's key knows of.
function checkSpelling(group, spellings) {
  const key = loose(group).replace(/[ _-]+/g, " ").replace(/\.$/, "");
  const first = spellings.get(key) ?? group;
  if (first !== group) refuse(`The group “${group}” is spelt “${first}” further up.`);
  spellings.set(key, group);
}

// Whether a row that ends early may have lost a cell further left, or be a note and no person.
function mayBeShifted(cells, roles) {
  const holds = (role) =>
    cells.some((cell, i) => ![role, "name"].includes(roles[i]) && ROLES[role].fits?.(cell));
  return roles.slice(cells.length).some(holds) ||
    (cells.length === 1 && /^[!-/:-@[-`{-~]|[ ,;\t|]/.test(cells[0]));
}

// Gives a cell for each heading. `narrowest` is the fewest cells of any row, since some programs
// end every row but the headings with a separator.
function fullRow(cells, headings, roles, narrowest) {
  const isShort = cells.length <= headings.findLastIndex(Boolean);
  if (cells.slice(headings.length).some(Boolean) ||
      cells.length > Math.max(headings.length, narrowest) ||
      (isShort && mayBeShifted(cells, roles)))
    refuse(`It has ${cells.length} cells under ${headings.length} headings.`);
  return headings.map((_, i) => cells[i] ?? "");
}

// Takes a row's photos, and those of its cells that the person's earlier rows left empty.
function joinRow(joined, cells, headings, roles) {
  cells.forEach((cell, i) => {
    if (!cell || roles[i] === "unused") return;
    if (roles[i] === "photos") joined.photos.push(cell);
    else if ((joined.cells[i] ||= cell) !== cell)
      refuse(`That name is in row ${joined.row} too, with another “${headings[i]}”.`);
  });
}

function readPerson(name, { cells, photos }, headings, roles) {
  const person = { name, fields: { metadata_patch: {} }, photos };
  roles.forEach((role, i) => {
    if (role !== "unused" && role !== "photos" && FAILED.test(cells[i]))
      refuse(`${cells[i]} under “${headings[i]}” is a spreadsheet's error.`);
    ROLES[role].read?.(cells[i], person, headings[i]);
  });
  const shown = wholeName("display_name", cells, roles);
  if (shown !== undefined) person.fields.display_name = shown || null;
  return person;
}

// Gives the `people`, each as {name, fields, photos}, and the `problems` of single rows.
export function readPeople([{ cells: headings }, ...rows], roles) {
  checkRoles(roles, headings);
  const [people, problems, byName, spellings] = [[], [], new Map(), new Map()];
  const attempt = (row, work) => {
    try {
      work();
    } catch ({ message }) {
      problems[row] ??= `Row ${row}: ${message}`;
    }
  };
  const narrowest = rows.reduce((least, { cells }) => Math.min(least, cells.length), Infinity);
  for (const { row, cells: written } of rows) attempt(row, () => {
    const cells = fullRow(written, headings, roles, narrowest);
    // As where two lists were joined.
    if (cells.every((cell, i) => cell === headings[i])) return;
    const name = wholeName("name", cells, roles);
    checkName(name);
    if (!byName.has(name)) byName.set(name, { row, cells, photos: [] });
    joinRow(byName.get(name), cells, headings, roles);
  });
  for (const [name, joined] of byName) attempt(joined.row, () => {
    const person = readPerson(name, joined, headings, roles);
    for (const group of person.fields.groups ?? []) checkSpelling(group, spellings);
    people.push(person);
  });
  return { people, problems: problems.flat() };
}

const stem = (name) => name.replace(/\.[^.]*$/, "");

// Gives {image, identity} for each of the `files` that one person alone has a claim to: by naming
// it, or else by being its name, perhaps before a number as in "alice_2.jpg". Only a path from
// another machine loses its folders: if "bob/1.jpg" is missing, "1.jpg" is someone else's.
export function ownedPhotos(people, files) {
  const [named, foreign, namesakes] = [new Map(), new Map(), new Map()];
  const claim = (claims, key, person) =>
    claims.set(loose(key), (claims.get(loose(key)) ?? new Set()).add(person));
  const chosen = `${files[0]?.webkitRelativePath.split("/")[0]}/`;
  for (const person of people) {
    claim(namesakes, person.name, person);
    for (const written of person.photos.flatMap((cell) => [cell, ...parts(cell)])) {
      const path = written.replaceAll("\\", "/").replace(/^\.\//, "");
      if (/^(\w+:)?\//.test(path)) claim(foreign, path.split("/").at(-1), person);
      else claim(named, path.startsWith(chosen) ? path.slice(chosen.length) : path, person);
    }
  }
  return files.flatMap((image) => {
    const name = loose(image.name);
    const asked = named.get(name) ?? named.get(stem(name)) ??
      foreign.get(name) ?? foreign.get(stem(name));
    const [owner, rival] = asked ?? namesakes.get(stem(name)) ??
      namesakes.get(stem(name).replace(/[ _.(-]+\d+\)?$/, "")) ?? [];
    const isTheirs = owner && !rival && (asked || !owner.photos.length);
    return isTheirs ? { image, identity: owner.name } : [];
  });
}
