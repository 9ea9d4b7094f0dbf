// Painting the scene.
import { middle } from "camera.js";
import { fontOf, layOut, pen, scene } from "scene.js";
import { belongs, canvas, data, passesFilter, points, state } from "state.js";

const INK = "#1c2330";

const isFaded = () => state.selected >= 0 || state.found.length > 0;
const standsOut = (point) => !isFaded() || scene.marked.includes(point);

function colourOf(point) {
  const { colours, groups } = state.colouring;
  return colours[state.only.find((entry) => belongs(point, entry)) ?? groups[point]];
}

function disc({ x, y, w }, colour, extra = 0) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, w + extra, 0, 2 * Math.PI);
  pen.fill();
}

function lines(pairs, colour, lineWidth) {
  Object.assign(pen, { strokeStyle: colour, lineWidth });
  pen.beginPath();
  for (const [from, to] of pairs) {
    pen.moveTo(from.x, from.y);
    pen.lineTo(to.x, to.y);
  }
  pen.stroke();
}

// From the outside in: each is a colour, and how far it reaches beyond the dot.
function ringed(point, ...rings) {
  for (const [colour, extra] of rings) disc(scene.dots[point], colour, extra);
  disc(scene.dots[point], colourOf(point));
}

function drawDots() {
  const { dots, shown, marked } = scene;
  lines((state.view.edges ?? []).map((ends) => ends.map((point) => dots[point])), "#d5d9e0", 1);
  for (const point of points) if (!passesFilter(point)) disc(dots[point], "#f0f1f4");
  pen.globalAlpha = 0.75;
  for (const point of shown.toReversed()) disc(dots[point], colourOf(point));
  pen.fillStyle = "white"; // a veil, since faint dots that lie on each other would add up
  if (isFaded()) pen.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  pen.globalAlpha = 1;
  for (const point of marked.toReversed()) ringed(point, ["white", 1.5]);
  for (const { point } of scene.labels) if (standsOut(point)) ringed(point, [INK, 0.8]);
  if (isFaded()) return;
  for (const point of data.highlighted.filter(passesFilter)) ringed(point, ["crimson", 6], ["white", 3.5]);
}

function drawLabels() {
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  for (const { point, text, x, y, w, h } of scene.labels) {
    const isSelected = point === state.selected;
    pen.fillStyle = isSelected ? INK : "#ffffffd8";
    pen.fillRect(x - w, y - h, 2 * w, 2 * h);
    pen.fillStyle = isSelected ? "white" : standsOut(point) ? INK : "#8a93a6";
    pen.font = fontOf(point);
    pen.fillText(text, x, y);
  }
}

// From a dot to the nearest part of its label's box.
function leader({ anchor, x, y, w, h }) {
  const within = (value, centre, half) => Math.min(Math.max(value, centre - half), centre + half);
  return [anchor, { x: within(anchor.x, x, w), y: within(anchor.y, y, h) }];
}

function drawCross() {
  const [x, y] = middle();
  const arms = [[{ x: x - 12, y }, { x: x + 12, y }], [{ x, y: y - 12 }, { x, y: y + 12 }]];
  lines(arms, "white", 4);
  lines(arms, INK, 1.5);
}

export function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  layOut();
  drawDots();
  lines(scene.labels.map(leader), "#56607a", 0.7);
  if (state.selected >= 0) ringed(state.selected, [INK, 3], ["white", 0.5]);
  drawLabels();
  if (canvas.matches(":focus-visible")) drawCross();
}
