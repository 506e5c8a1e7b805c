// Brings in a CSV list of people, with a folder of their photos.
import { runBatch } from "./batch.js";
import { readCsv } from "./csv.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { fileButton } from "./files.js";
import * as format from "./format.js";
import { field, select } from "./forms.js";
import { ROLES, guessRoles, ownedPhotos, readPeople } from "./roster.js";
import { notice, problem, someNames, toast } from "./widgets.js";

const LARGEST_LIST = 16 << 20;
const PROBLEMS_SHOWN = 5;

async function readList(file) {
  if (file.size > LARGEST_LIST) throw new Error("That file is over 16 MiB. Split the list.");
  if (/\.(xlsx?|ods|numbers)$/i.test(file.name)) throw new Error("Save the sheet as CSV first.");
  const rows = readCsv(new Uint8Array(await file.arrayBuffer()));
  if (rows.length < 2) throw new Error("The list needs a row of headings, and people below it.");
  return rows;
}

const pathWithin = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "");

// What would be done, as {people, photos, strays}. Throws if any row is wrong.
function plan(rows, roles, files) {
  const { people, problems } = readPeople(rows, roles);
  const more = problems.length - PROBLEMS_SHOWN;
  if (problems.length)
    throw new Error(problems.slice(0, PROBLEMS_SHOWN).join(" ") +
      (more > 0 ? ` ${format.count(more, "more row is", "more rows are")} wrong.` : ""));
  // A folder within may be anyone's, so its "1.jpg" is no photo of person 1.
  const photos = ownedPhotos(people, files.filter((file) => !pathWithin(file).includes("/")));
  const owned = new Set(photos.map(({ image }) => image));
  return { people, photos, strays: files.filter((file) => !owned.has(file)) };
}

function outlook({ people, photos, strays }) {
  const pictured = new Set(photos.map(({ identity }) => identity)).size;
  return [
    notice(`${format.people(people.length)}, with ${format.count(photos.length, "photo")} of ` +
      `${format.number(pictured)} of them. Those who are here already take the list's values, ` +
      "and an empty cell clears theirs."),
    strays.length > 0 && h("div", h("small", "Left out, since they fit no one or several people:"),
      someNames(strays.map(pathWithin))),
  ];
}

function askForList(collection) {
  const columns = h("div.columns", { onchange: review });
  const result = h("div.slot", { role: "status" });
  let [rows, files] = [null, []];

  function current() {
    if (!rows) throw new Error("Choose the list first.");
    return plan(rows, [...columns.querySelectorAll("select")].map(({ value }) => value), files);
  }

  function review() {
    try {
      fill(result, rows ? outlook(current()) : notice(`${format.count(files.length, "file")}.`));
    } catch (error) {
      fill(result, problem(error));
    }
  }

  async function onlist([chosen]) {
    if (!chosen) return;
    rows = null;
    fill(columns);
    try {
      rows = await readList(chosen.file);
    } catch (error) {
      return fill(result, problem(error));
    }
    const [{ cells: headings }, { cells: examples }] = rows;
    const options = Object.entries(ROLES).map(([role, { title }]) => [role, title]);
    fill(columns, guessRoles(headings).map((role, i) =>
      field(headings[i] || `Column ${i + 1}`, select(null, options, role),
        examples[i] || "(empty)")));
    review();
  }

  function onfolder(chosen) {
    files = chosen.map(({ file }) => file).filter(({ name }) => !/\.[ct]sv$/i.test(name));
    review();
  }

  return ask({
    title: "Bring in a list",
    text: "A CSV file with headings in its first row. Photos are optional: one folder, with " +
      "files that the list names or that are named after the people.",
    fields: [
      h("div.choosers",
        fileButton("Choose the list", onlist, { accept: ".csv,.tsv,.txt", icon: "list" }),
        fileButton("Choose the photos", onfolder, { folder: true, icon: "folder" })),
      columns,
      result,
      h("small", h("code", `faced enroll ${collection.name} LIST.csv FOLDER`),
        " reads more kinds of list, and can suspend those who have left."),
    ],
    action: "Bring in",
    submit() {
      fill(result);
      return current();
    },
  });
}

// Stores the records, and gives the {image, identity} jobs of those that were stored.
export async function importList(collection) {
  const { people, photos } = (await askForList(collection)) ?? {};
  if (!people) return [];
  const left = await runBatch("Bringing in the list", people,
    ({ name, fields }) => collection.resource.at("identities", name).put(fields));
  toast(`Brought in ${format.people(people.length - left.length)}`);
  const missing = new Set(left.map(({ name }) => name));
  return photos.filter(({ identity }) => !missing.has(identity));
}
