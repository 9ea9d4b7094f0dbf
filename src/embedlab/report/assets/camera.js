// From a view's coordinates, which lie within -1 and 1, to pixels.
import { canvas, state, update } from "state.js";

const MOST_ZOOM = 300;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const is3d = () => state.view.axes.length === 3;
export const middle = () => [canvas.clientWidth / 2, canvas.clientHeight / 2];

function pixelsPerUnit(zoom = state.zoom) {
  const half = is3d() ? Array(2).fill(Math.min(...middle())) : middle();
  return half.map((pixels) => 0.9 * zoom * pixels);
}

function turned(point) {
  const [x, y, z] = state.view.axes.map((axis) => axis[point]);
  if (!is3d()) return [x, y];
  const { yaw, pitch } = state;
  const depth = z * Math.cos(yaw) - x * Math.sin(yaw);
  return [x * Math.cos(yaw) + z * Math.sin(yaw), y * Math.cos(pitch) - depth * Math.sin(pitch)];
}

// Gives a function from a point to its [x, y] on the canvas.
export function projection() {
  const [[left, top], [wide, high]] = [middle(), pixelsPerUnit()];
  return (point) => {
    const [x, y] = turned(point);
    return [left + (x - state.x) * wide, top - (y - state.y) * high];
  };
}

// Within limits, so that the map can neither shrink to a dot nor be lost.
export function moveTo(x, y, zoom = state.zoom) {
  const reach = is3d() ? Math.sqrt(3) : 1;
  update({ x: clamp(x, -reach, reach), y: clamp(y, -reach, reach), zoom: clamp(zoom, 1, MOST_ZOOM) });
}

export function panBy(dx, dy) {
  const [wide, high] = pixelsPerUnit();
  moveTo(state.x - dx / wide, state.y + dy / high);
}

export const rotateBy = (dx, dy) => update({ yaw: state.yaw + dx / 150, pitch: state.pitch + dy / 150 });

// The selected point if it is in sight, and else the middle.
function focus() {
  const [left, top] = middle();
  const [x, y] = state.selected < 0 ? [left, top] : projection()(state.selected);
  return Math.abs(x - left) < left && Math.abs(y - top) < top ? [x, y] : [left, top];
}

// What lies under the given pixel stays there. Zooming all the way out shows the whole map.
export function zoomBy(factor, [px, py] = focus()) {
  const zoom = clamp(state.zoom * factor, 1, MOST_ZOOM);
  if (zoom === 1 && factor < 1) return moveTo(0, 0, 1);
  const [[left, top], [wide, high]] = [middle(), pixelsPerUnit()];
  const share = 1 - state.zoom / zoom;
  moveTo(state.x + ((px - left) / wide) * share, state.y - ((py - top) / high) * share, zoom);
}

export function bringIntoView(point) {
  const isWholeMap = state.zoom === 1 && !state.x && !state.y;
  if (!isWholeMap) moveTo(...turned(point));
}
