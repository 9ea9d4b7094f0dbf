// The mouse, fingers and keys on the canvas.
import { is3d, middle, panBy, rotateBy, zoomBy } from "camera.js";
import { byId } from "dom.js";
import { showTooltip } from "panel.js";
import { pointAt } from "scene.js";
import { WHOLE_MAP, canvas, clear, onChange, state, update } from "state.js";

const ZOOM_STEP = 1.6;
const KEY_STEP = 30; // pixels
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const pressed = new Map(); // where each pointer that is down was last seen
let travelled = 0;

const hit = ({ offsetX, offsetY, pointerType }) => pointAt(offsetX, offsetY, pointerType === "touch" ? 18 : 8);
const drag = (dx, dy, { shiftKey }) => (is3d() && !shiftKey ? rotateBy(dx, dy) : panBy(dx, dy));
const reset = () => update(WHOLE_MAP);

function pinch([x, y], [oldX, oldY], [otherX, otherY]) {
  const spread = (px, py) => Math.max(1, Math.hypot(px - otherX, py - otherY));
  panBy((x - oldX) / 2, (y - oldY) / 2);
  zoomBy(spread(x, y) / spread(oldX, oldY), [(x + otherX) / 2, (y + otherY) / 2]);
}

function hover(event) {
  const point = hit(event);
  canvas.style.cursor = point < 0 ? "grab" : "pointer";
  showTooltip(point, event.offsetX, event.offsetY);
}

canvas.onpointerdown = (event) => {
  if (event.button) return;
  travelled = pressed.size ? Infinity : 0; // a second finger is no tap
  pressed.set(event.pointerId, [event.offsetX, event.offsetY]);
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  const [before, now] = [pressed.get(event.pointerId), [event.offsetX, event.offsetY]];
  if (!before) return hover(event);
  const [dx, dy] = [now[0] - before[0], now[1] - before[1]];
  const other = [...pressed.values()].find((place) => place !== before);
  pressed.set(event.pointerId, now);
  travelled += Math.hypot(dx, dy);
  if (other) pinch(now, before, other);
  else if (!scrollsThePage(event)) drag(dx, dy, event);
};
canvas.onpointerup = (event) => {
  if (pressed.delete(event.pointerId) && travelled < 6) update({ selected: hit(event) });
};
canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
canvas.onpointerleave = () => showTooltip(-1);

// A finger on the whole flat map scrolls the page, as does the wheel alone.
const isAtRest = () => state.zoom === 1 && !is3d();
const scrollsThePage = ({ pointerType }) => pointerType === "touch" && isAtRest();
onChange(() => (canvas.style.touchAction = isAtRest() ? "pan-y" : "none"));

canvas.onwheel = (event) => {
  showTooltip(-1);
  if (!event.ctrlKey && !event.metaKey) return; // a trackpad's pinch arrives with Ctrl
  event.preventDefault();
  const steps = Math.max(-1, Math.min(1, -event.deltaY / 50));
  zoomBy(ZOOM_STEP ** steps, [event.offsetX, event.offsetY]);
};

const KEYS = {
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  0: reset,
  Enter: () => update({ selected: pointAt(...middle(), Infinity) }),
};
canvas.onkeydown = (event) => {
  const [arrow, action] = [ARROWS[event.key], KEYS[event.key]];
  if (event.ctrlKey || event.metaKey || event.altKey || !(arrow || action)) return;
  event.preventDefault();
  if (arrow) drag(KEY_STEP * arrow[0], KEY_STEP * arrow[1], event);
  else action();
};
addEventListener("keydown", ({ key }) => key === "Escape" && clear());

byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("reset").onclick = reset;
