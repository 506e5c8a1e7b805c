// What a key that may not read a collection's settings can still learn about it.
import { api } from "./api.js";
import { encode } from "./canvas.js";
import { h } from "./dom.js";

const USUAL_SIZE = [112, 92];

// Identifies a picture of no one, which only a collection of crops takes for a face.
export async function probe(name) {
  const canvas = h("canvas", { width: 32, height: 32 });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, 16, 32);
  const image = await encode(canvas);
  const { faces } = await api.at("collections", name, "identify").post({ image });
  return { name, input: faces.length ? "crop" : "photo", size: USUAL_SIZE };
}
