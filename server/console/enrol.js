// Enrols faces from files, folders or the camera, and works out whose they are.
import { encode } from "./canvas.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { fileButton } from "./files.js";
import { count, people } from "./format.js";
import { field, personInput, requiredName } from "./forms.js";
import { importList } from "./import.js";
import { source } from "./source.js";
import { uploads } from "./uploads.js";
import { button, someNames, toast } from "./widgets.js";

const askName = () => ask({
  title: "Who is this?",
  fields: field("Name", requiredName()),
  action: "Enrol",
  submit: ({ name }) => name,
});

const confirmFolders = (names, photos) => ask({
  title: `Enrol ${people(names.length)}?`,
  text: `${count(photos, "file")} will be enrolled, each under the name of its folder.`,
  fields: someNames(names),
  action: "Enrol",
});

export function enrolTab(context) {
  const { collection, name, admin, recount } = context;
  const nameBox = personInput({ value: name, placeholder: "Who is in the pictures?" });
  const queue = uploads(context);

  async function typedName() {
    if (!nameBox.value.trim()) nameBox.value = (await askName()) ?? "";
    return nameBox.value.trim();
  }

  async function onfiles(files) {
    if (!files.length) return toast("There are no files in that.");
    const folders = [...new Set(files.map(({ folder }) => folder).filter(Boolean))];
    if (folders.length && !(await confirmFolders(folders, files.length))) return;
    const someLoose = files.some(({ folder }) => !folder);
    const typed = someLoose && (await typedName());
    if (someLoose && !typed) return;
    queue.add(files.map(({ file, folder }) => ({ image: file, identity: folder ?? typed })));
  }

  async function snap(camera) {
    const image = await encode(camera.frame());
    const identity = await typedName();
    if (identity) queue.add([{ image, identity }]);
  }

  async function bringInList() {
    const jobs = await importList(collection);
    recount();
    if (jobs.length) queue.add(jobs);
  }

  const { element } = source({
    ...context,
    lead: field("Name", nameBox),
    title: collection.input === "crop" ? "Drop cropped faces here" : "Drop photos here",
    text: "A few of each person work best. To enrol many people, drop a folder for each.",
    choosers: [
      fileButton("Choose files", onfiles, { multiple: true, kind: "primary", icon: "photo" }),
      fileButton("Choose a folder", onfiles, { folder: true, icon: "folder" }),
      admin && button("Bring in a list", bringInList, { icon: "list" }),
    ],
    onfiles,
    oncamera: (camera) =>
      button("Take a picture", () => snap(camera), { kind: "primary", icon: "camera" }),
  });
  return h("div.split", element, queue.element);
}
