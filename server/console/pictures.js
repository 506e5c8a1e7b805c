// Pictures from the API. They need the key, so an <img> cannot fetch them by itself.
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

async function decode(blob, alt) {
  const image = h("img", { src: URL.createObjectURL(blob), alt });
  try {
    await new Promise((onload, onerror) => Object.assign(image, { onload, onerror }));
    return image;
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

// A frame that calls `fetchBlob` once it nears the window. Without a blob it keeps its icon.
export function picture(fetchBlob, alt = "", placeholder = "person") {
  const frame = h("span.picture", icon(placeholder));
  const watcher = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    try {
      const blob = await fetchBlob();
      if (blob) fill(frame, await decode(blob, alt));
    } catch (error) {
      fill(frame, icon("alert")).title = error.message ?? "This picture cannot be shown.";
    }
  }, { rootMargin: "300px" });
  watcher.observe(frame);
  return frame;
}

export const storedCrop = (collection, id, alt) =>
  collection.input === "matrix"
    ? h("span.picture", icon("matrix"))
    : picture(() => collection.resource.at("faces", id, "image").get(), alt);
