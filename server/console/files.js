// Files that are chosen or dropped, each as {file, folder} with the name of its folder, if any;
// and files to download.
import { h } from "./dom.js";
import { button } from "./widgets.js";

const DOWNLOAD_MILLISECONDS = 60_000;
const IMAGE_TYPES = "image/*,.heic,.heif,.hif,.avif,.pgm,.ppm";
const STRAY = /^(\.|thumbs\.db$|desktop\.ini$|__macosx$)/i;

function fromInput(files) {
  const paths = [...files].map((file) => [file, file.webkitRelativePath.split("/")]);
  return paths
    .filter(([, path]) => !path.slice(1).some((part) => STRAY.test(part)))
    .map(([file, path]) => ({ file, folder: path.at(-2) }));
}

async function fromEntry(entry, folder) {
  if (entry.isFile) return { file: await new Promise(entry.file.bind(entry)), folder };
  const reader = entry.createReader();
  const found = [];
  // A reader gives a large folder in parts.
  for (let part; (part = await new Promise(reader.readEntries.bind(reader))).length;)
    for (const child of part)
      if (!STRAY.test(child.name)) found.push(await fromEntry(child, entry.name));
  return found.flat();
}

async function fromDrop({ items }) {
  const found = [...items].filter((item) => item.kind === "file").map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? fromEntry(entry) : { file: item.getAsFile() };
  });
  return (await Promise.all(found)).flat();
}

export function fileButton(label, onfiles, { multiple, folder, accept = IMAGE_TYPES, ...looks }) {
  const onchange = () => {
    onfiles(fromInput(chooser.files));
    chooser.value = "";
  };
  const chooser = h("input", {
    type: "file", hidden: true, accept, multiple, webkitdirectory: folder, onchange,
  });
  return [button(label, () => chooser.click(), looks), chooser];
}

export function acceptDrops(element, onfiles) {
  const highlight = (on) => element.classList.toggle("dropping", on);
  element.addEventListener("dragover", () => highlight(true));
  element.addEventListener("dragleave", () => highlight(false));
  element.addEventListener("drop", async (event) => {
    highlight(false);
    onfiles(await fromDrop(event.dataTransfer));
  });
}

// A plain link could not send the key. The browser makes the file's name safe.
export async function download(resource, query, name) {
  const href = URL.createObjectURL(await (await resource.open(query)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}
