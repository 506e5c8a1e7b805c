// The live camera, and frames from it.
import { copy, whole } from "./canvas.js";
import { h } from "./dom.js";
import { place, reshape, stage } from "./stage.js";

const FRAME_SIDE = 1280;
const GUIDE_SHARE = 0.8;

const REASONS = {
  NotAllowedError: "The browser may not use the camera. Allow it in this site's settings.",
  NotFoundError: "No camera was found. Connect one, or choose a photo instead.",
  NotReadableError: "The camera would not start. Another program may be using it.",
};

// Why this page can have no camera at all, if it cannot.
export const cameraObstacle = () => !navigator.mediaDevices &&
  "The camera needs HTTPS, or the console opened at localhost. Photos from files work here.";

// The largest middle part of the frame that has the shape of the collection's crops, less a margin.
function guideBox(frame, [rows, columns]) {
  const scale = GUIDE_SHARE * Math.min(frame.width / columns, frame.height / rows);
  const [width, height] = [columns * scale, rows * scale];
  return { x: (frame.width - width) / 2, y: (frame.height - height) / 2, width, height };
}

async function openStream(facingMode) {
  const video = { facingMode, width: FRAME_SIDE, height: FRAME_SIDE * 9 / 16 };
  try {
    return await navigator.mediaDevices.getUserMedia({ video });
  } catch (error) {
    throw new Error(REASONS[error.name] ?? `The camera would not start: ${error.message}`);
  }
}

// Runs until `signal` aborts, and calls `onend` if the device goes away. A collection of crops
// finds no faces, so for one of those a guide shows where the face must be.
export async function startCamera({ collection, facing, signal, onend }) {
  const [track] = (await openStream(facing)).getVideoTracks();
  track.addEventListener("ended", onend);
  signal.addEventListener("abort", () => track.stop());
  if (signal.aborted) track.stop();
  signal.throwIfAborted();

  const video = h("video", { playsinline: true, "aria-label": "The camera's picture" });
  Object.assign(video, { muted: true, srcObject: new MediaStream([track]) });
  await video.play();

  const size = () => ({ width: video.videoWidth, height: video.videoHeight });
  const guide = collection.input === "crop" && h("div.guide");
  const region = () => (guide ? guideBox(size(), collection.size) : whole(size()));
  const boxes = h("div.boxes");
  const element = stage(size(), video, guide, boxes);
  const fit = () => {
    reshape(element, size());
    for (const layer of [guide, boxes]) if (layer) place(layer, region(), size());
  };
  // A phone that is turned changes the picture's shape.
  video.addEventListener("resize", fit);
  fit();
  element.classList.toggle("mirrored", track.getSettings().facingMode !== "environment");

  const devices = await navigator.mediaDevices.enumerateDevices();
  return {
    element,
    boxes,
    signal,
    frame: () => copy(video, region(), FRAME_SIDE),
    hasOther: devices.filter((device) => device.kind === "videoinput").length > 1,
  };
}
