// What is on the canvas now: where each dot and label lies, and so what a click hits.
import { projection } from "camera.js";
import { overlap, placeLabels } from "labels.js";
import { canvas, data, passesFilter, points, state } from "state.js";

export const pen = canvas.getContext("2d");
export const fontOf = (point) => `${point === state.selected ? "bold 13" : 12}px system-ui, sans-serif`;

// `dots` has a box for every point. `shown` are those that pass the filter and lie on the canvas,
// and `marked` those of them that stand out: the selection with its neighbours, or what was found.
export const scene = { dots: [], shown: [], marked: [], labels: [] };

const PIXELS_PER_LABEL = 17000;

function dotsOf(width) {
  const project = projection();
  const scale = Math.min(1, 0.4 + width / 1200) * Math.min(2.2, state.zoom ** 0.25);
  const least = Math.min(4.5, Math.max(1.5, 70 / Math.sqrt(points.length)));
  return points.map((point) => {
    const [x, y] = project(point);
    const radius = scale * (least + 6 * Math.sqrt(data.sizes[point]));
    const w = point === state.selected ? Math.max(radius + 4, 9) : radius;
    return { x, y, w, h: w };
  });
}

function labelOf(point) {
  const letters = [...data.names[point]];
  const most = canvas.clientWidth < 500 ? 26 : 40;
  const text = letters.length > most ? letters.slice(0, most - 1).join("") + "…" : data.names[point];
  pen.font = fontOf(point);
  const [w, h] = [pen.measureText(text).width / 2 + 3, point === state.selected ? 11 : 8];
  return { point, text, w, h, anchor: scene.dots[point] };
}

export function layOut() {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const dots = (scene.dots = dotsOf(width));
  const isOnCanvas = (i) => dots[i].x >= 0 && dots[i].x <= width && dots[i].y >= 0 && dots[i].y <= height;
  const { selected, found, zoom } = state;
  const hasSelection = selected >= 0;
  const marked = hasSelection ? [selected, ...data.neighbours[selected]] : found;
  scene.shown = points.filter((point) => passesFilter(point) && isOnCanvas(point));
  scene.marked = marked.filter(isOnCanvas);

  const ringed = data.highlighted.filter((point) => passesFilter(point) && isOnCanvas(point));
  const required = hasSelection ? scene.marked : found.length ? scene.marked.slice(0, 5) : ringed;
  const surroundings = marked.length && zoom === 1 ? [] : scene.shown;
  const others = [...new Set([...scene.marked, ...surroundings])];
  const room = ((width * height) / PIXELS_PER_LABEL) * Math.min(2.5, Math.sqrt(zoom));
  scene.labels = placeLabels({
    required,
    optional: others.filter((point) => !required.includes(point)),
    most: Math.ceil(others.length < 3 * room ? 3 * room : room), // of a few, all that fit
    labelOf,
    width,
    height,
  });
}

// Among the dots whose rim is within `slack` pixels.
function nearest(candidates, x, y, slack) {
  const distance = (point) => Math.hypot(scene.dots[point].x - x, scene.dots[point].y - y);
  const within = candidates.filter((point) => distance(point) < scene.dots[point].w + slack);
  return within.sort((a, b) => distance(a) - distance(b))[0];
}

// In the order in which the eye takes them: a label, a ring, a dot that stands out, any other dot.
export function pointAt(x, y, slack) {
  const label = scene.labels.find((box) => overlap(box, { x, y, w: 0, h: 0 }));
  const ringed = scene.marked.length ? [] : data.highlighted.filter(passesFilter);
  const notable = [...scene.marked, ...scene.labels.map(({ point }) => point)];
  return (
    label?.point ??
    nearest(ringed, x, y, 6) ??
    nearest(notable, x, y, 1) ??
    nearest(scene.shown, x, y, slack) ??
    -1
  );
}
