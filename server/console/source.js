// Where pictures come from, for enrolling and identifying alike: a drop zone that can turn into
// the camera.
import { cameraObstacle, startCamera } from "./camera.js";
import { fill, h } from "./dom.js";
import { acceptDrops } from "./files.js";
import { actions, button, emblem, notice, problem } from "./widgets.js";

// `lead` goes above the zone, and `choosers` are the buttons that pick files. `oncamera` gets each
// camera that starts, and may give buttons to go with it. The result's show() stops the camera and
// puts a picture in the zone.
export function source({ collection, signal, lead, title, text, choosers, onfiles, oncamera }) {
  const view = h("div.view");
  const controls = actions();
  const obstacle = cameraObstacle();
  const trouble = h("div.slot", obstacle && notice(obstacle));
  const invitation = h("div.invitation.open", { onclick: () => controls.firstChild.click() },
    emblem("photo"), h("h2", title), h("p.muted", text));
  const cameraButton = button("Use the camera", () => film("user"),
    { icon: "camera", disabled: Boolean(obstacle) });
  let filming = new AbortController();

  function show(picture = invitation) {
    const hadFocus = controls.contains(document.activeElement);
    filming.abort();
    fill(view, picture);
    if (controls.contains(cameraButton)) return;
    fill(controls, choosers, cameraButton);
    if (hadFocus) cameraButton.focus();
  }

  function fail(error) {
    show();
    fill(trouble, problem(error));
  }

  async function film(facing) {
    filming.abort();
    const { signal: running } = (filming = new AbortController());
    const onend = () => fail(new Error("The camera has stopped. It may have been unplugged."));
    fill(trouble);
    try {
      const camera = await startCamera({ collection, facing, signal: running, onend });
      running.throwIfAborted();
      const other = () => film(facing === "user" ? "environment" : "user");
      fill(view, camera.element);
      fill(controls, oncamera(camera), camera.hasOther && button("Switch", other, { icon: "flip" }),
        button("Stop the camera", () => show())).firstChild.focus();
    } catch (error) {
      if (!running.aborted) fail(error);
    }
  }

  const element = h("section.source", lead, view, controls, trouble);
  acceptDrops(element, onfiles);
  signal.addEventListener("abort", () => filming.abort());
  show();
  return { element, show };
}
