// The interactive map. It is drawn on a plain canvas so that labels can be laid out again, without
// overlaps, at every zoom and angle. Names reach the page only as text.
"use strict";
const data = JSON.parse(document.getElementById("map-data").textContent);
const canvas = document.querySelector("#map canvas");
const pen = canvas.getContext("2d");
const count = data.names.length;
const xs = new Float32Array(count);
const ys = new Float32Array(count);
const least = Math.min(4.5, Math.max(1.4, 60 / Math.sqrt(count)));
const state = { selected: -1, hovered: -1, marked: [], labels: [] };

function element(tag, text, parent) {
  const made = document.createElement(tag);
  made.textContent = text;
  parent.append(made);
  return made;
}

function place(width, height) {
  const { view, zoom, pan, yaw, pitch } = state;
  const [x, y, z] = view.axes;
  const [cy, sy, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  const [wide, high] = z ? [height, height] : [width, height];
  for (let i = 0; i < count; i++) {
    const across = z ? x[i] * cy + z[i] * sy : x[i];
    const up = z ? y[i] * cp - (z[i] * cy - x[i] * sy) * sp : y[i];
    xs[i] = width / 2 + pan[0] + across * zoom * wide * 0.45;
    ys[i] = height / 2 + pan[1] - up * zoom * high * 0.45;
  }
}

function dot(i, extra = 0) {
  pen.beginPath();
  pen.arc(xs[i], ys[i], least + 7 * Math.sqrt(data.sizes[i]) + extra, 0, 2 * Math.PI);
}

// Each label takes the nearest free spot on a spiral around its point.
function layOut(points, width, height) {
  const visible = points.filter((i) => xs[i] > 0 && xs[i] < width && ys[i] > 0 && ys[i] < height);
  const boxes = visible.map((i) => ({ x: xs[i], y: ys[i], w: 3, h: 3 }));
  for (const i of visible) {
    const text = data.names[i].length > 40 ? data.names[i].slice(0, 39) + "…" : data.names[i];
    const [w, h] = [pen.measureText(text).width / 2 + 3, 8];
    for (let turn = 0; turn < 600; turn++) {
      const x = xs[i] + (13 + 0.7 * turn) * Math.sin(2.4 * turn);
      const y = ys[i] - (13 + 0.7 * turn) * Math.cos(2.4 * turn);
      const inside = x > w && x < width - w && y > h && y < height - h;
      if (inside && boxes.every((b) => Math.abs(b.x - x) > b.w + w || Math.abs(b.y - y) > b.h + h)) {
        boxes.push({ x, y, w, h, i, text });
        break;
      }
    }
  }
  return boxes.slice(visible.length);
}

function drawLabel({ x, y, w, h, text }, background, colour) {
  pen.fillStyle = background;
  pen.fillRect(x - w, y - h, 2 * w, 2 * h);
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
}

function draw() {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  place(width, height);
  pen.globalAlpha = state.marked.length ? 0.3 : 0.7;
  for (let i = count - 1; i >= 0; i--) {
    pen.fillStyle = data.colours[data.groups[i]] ?? (data.legend.length ? "#999" : data.colours[0]);
    dot(i);
    pen.fill();
  }
  Object.assign(pen, { globalAlpha: 1, strokeStyle: "crimson", lineWidth: 1.5 });
  for (const i of state.marked.length ? state.marked : data.highlighted) {
    dot(i, 2);
    pen.stroke();
  }
  state.labels = layOut(state.marked.length ? state.marked : data.chosen, width, height);
  Object.assign(pen, { strokeStyle: "#444", lineWidth: 0.6 });
  for (const { i, x, y } of state.labels) {
    pen.beginPath();
    pen.moveTo(xs[i], ys[i]);
    pen.lineTo(x, y);
    pen.stroke();
  }
  for (const label of state.labels) drawLabel(label, "#fffd", "#1c2330");
  if (state.hovered >= 0) {
    const group = data.legend[data.groups[state.hovered]];
    const text = data.names[state.hovered] + (group === undefined ? "" : ` (${group})`);
    const w = pen.measureText(text).width / 2 + 6;
    const x = Math.min(Math.max(xs[state.hovered], w), width - w);
    drawLabel({ x, y: Math.max(ys[state.hovered] - 20, 11), w, h: 11, text }, "#1c2330", "white");
  }
}

function list(heading, points, scores) {
  document.getElementById("heading").textContent = heading;
  const parent = document.getElementById("list");
  parent.replaceChildren();
  points.forEach((i, rank) => {
    const button = element("button", "", parent);
    element("span", data.names[i], button);
    if (scores) element("small", scores[rank].toFixed(2), button);
    button.onclick = () => select(i);
  });
}

function select(i) {
  state.selected = i;
  state.marked = i < 0 ? [] : [i, ...data.neighbours[i]];
  if (i < 0) list("Click a point for its neighbours", []);
  else list(`Nearest to ${data.names[i]}`, data.neighbours[i], data.cosines[i]);
  draw();
}

function show(view) {
  Object.assign(state, { view, zoom: 1, pan: [0, 0], yaw: 0.5, pitch: 0.35 });
  for (const other of data.views) other.button.setAttribute("aria-pressed", other === view);
  draw();
}

function pointAt({ offsetX, offsetY }) {
  let [best, nearest] = [-1, 12];
  for (let i = 0; i < count; i++) {
    const distance = Math.hypot(xs[i] - offsetX, ys[i] - offsetY);
    if (distance < nearest) [best, nearest] = [i, distance];
  }
  return best;
}

let dragged = 0;
canvas.onpointerdown = () => (dragged = 0);
canvas.onpointermove = (event) => {
  const { movementX: dx, movementY: dy } = event;
  if (!event.buttons) {
    if (state.hovered === (state.hovered = pointAt(event))) return;
  } else if (state.view.axes[2] && !event.shiftKey) {
    [state.yaw, state.pitch] = [state.yaw + dx / 150, state.pitch + dy / 150];
  } else {
    state.pan = [state.pan[0] + dx, state.pan[1] + dy];
  }
  dragged += Math.abs(dx) + Math.abs(dy);
  draw();
};
canvas.onclick = (event) => dragged < 5 && select(pointAt(event));
canvas.onwheel = (event) => {
  event.preventDefault();
  const factor = Math.exp(-event.deltaY / 400);
  const cursor = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
  state.pan = state.pan.map((offset, axis) => cursor[axis] + (offset - cursor[axis]) * factor);
  state.zoom *= factor;
  draw();
};
document.getElementById("search").oninput = ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  if (!wanted) return select(-1);
  const found = [...data.names.keys()].filter((i) => data.names[i].toLowerCase().includes(wanted));
  state.marked = found.sort((a, b) => data.names[a].length - data.names[b].length).slice(0, 20);
  list(`${found.length} found`, state.marked);
  draw();
};
addEventListener("resize", draw);

for (const view of data.views) {
  view.button = element("button", view.title, document.getElementById("views"));
  view.button.onclick = () => show(view);
}
data.legend.forEach((name, group) => {
  const row = element("div", "", document.getElementById("legend"));
  element("i", "", row).style.background = data.colours[group];
  element("span", name, row);
});
show(data.views[0]);
select(-1);
