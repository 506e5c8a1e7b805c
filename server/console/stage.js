// A photo or a video with labelled boxes on it.
import { copy, whole } from "./canvas.js";
import { h, measure } from "./dom.js";

const SHOWN_SIDE = 1600;

// Puts `element` over `box`, which is in pixels of a picture of `size`.
export const place = (element, box, size) => measure(element, {
  x: box.x / size.width,
  y: box.y / size.height,
  width: box.width / size.width,
  height: box.height / size.height,
});

export const reshape = (element, size) => measure(element, { ratio: size.width / size.height });

export const stage = (size, ...layers) => reshape(h("div.stage", h("div.scene", layers)), size);

export const photoStage = (photo, boxes) =>
  stage(photo, copy(photo, whole(photo), SHOWN_SIDE), h("div.boxes", boxes));
