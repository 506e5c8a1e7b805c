// Copies, crops and encodes pictures in the browser.
import { h } from "./dom.js";
import { icon } from "./icons.js";

const THUMBNAIL_SIDE = 128;
const JPEG_QUALITY = 0.92;

// Upright, as the server sees it. Null for a format that only the server reads, such as TIFF.
export const readPhoto = (file) => createImageBitmap(file).catch(() => null);

export const whole = ({ width, height }) => ({ x: 0, y: 0, width, height });

// The `box` of `source`, at most `side` pixels each way.
export function copy(source, box, side) {
  const scale = Math.min(1, side / Math.max(box.width, box.height));
  const [width, height] = [box.width, box.height].map((length) => Math.ceil(length * scale));
  const canvas = h("canvas", { width, height });
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(source, box.x, box.y, box.width, box.height, 0, 0, width, height);
  return canvas;
}

export const thumbnail = (source, box) =>
  h("span.picture", source ? copy(source, box ?? whole(source), THUMBNAIL_SIDE) : icon("photo"));

export const encode = (canvas) =>
  new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
