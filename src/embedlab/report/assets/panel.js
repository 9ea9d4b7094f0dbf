// The controls around the canvas: views, search, the list, the legend and the tooltip.
import { bringIntoView, is3d } from "camera.js";
import { byId, element } from "dom.js";
import { WHOLE_MAP, belongs, canvas, data, points, state, update } from "state.js";

const [search, list, heading, tooltip] = ["search", "list", "heading", "tooltip"].map(byId);

// A line for each colouring that says something of the point, such as "True class: 3".
function describe(point) {
  const entries = (colouring) => colouring.legend.filter((_, entry) => belongs(point, entry, colouring));
  const telling = data.colourings.filter((c) => c.describes || c === state.colouring);
  return telling.map((colouring) => `${colouring.title}: ${entries(colouring).join(", ")}`).join("\n");
}

export function showTooltip(point, x, y) {
  tooltip.hidden = point < 0;
  if (point < 0) return;
  tooltip.textContent = `${data.names[point]}\n${describe(point)}`;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${Math.max(0, Math.min(x + 12, canvas.clientWidth - width))}px`;
  tooltip.style.top = `${y > height + 14 ? y - height - 14 : y + 20}px`;
}

function pick(point) {
  update({ selected: point });
  bringIntoView(point);
  heading.focus({ preventScroll: true }); // the button is gone, and Tab should go on from here
  canvas.scrollIntoView({ block: "nearest" });
}

function showList() {
  const { selected, query, found } = state;
  const hasSelection = selected >= 0;
  const total = `${found.length.toLocaleString("en")} found`;
  search.value = query;
  Object.assign(byId("back"), { hidden: !hasSelection || found.length < 2, textContent: `← ${total}` });
  heading.textContent = hasSelection ? data.names[selected] : query.trim() ? total : "";
  byId("about").textContent = hasSelection
    ? `${describe(selected)}\nIts nearest neighbours, by cosine:`
    : query.trim() ? "" : "Pick a point or a label to list its nearest neighbours.";
  list.replaceChildren();
  (hasSelection ? data.neighbours[selected] : found).forEach((point, rank) => {
    const button = element("button", "", list);
    element("span", data.names[point], button);
    if (hasSelection) element("small", data.cosines[selected][rank].toFixed(2), button);
    button.onclick = () => pick(point);
  });
}

function showLegend() {
  const { legend, colours, meaning } = state.colouring;
  byId("colouring").selectedIndex = data.colourings.indexOf(state.colouring);
  byId("meaning").textContent = `${meaning} Pick entries below to show only those.`;
  byId("legend").replaceChildren();
  legend.forEach((name, entry) => {
    const button = element("button", "", byId("legend"));
    const size = points.filter((point) => belongs(point, entry)).length;
    element("i", "", button).style.background = colours[entry];
    element("span", `${name} (${size.toLocaleString("en")})`, button);
    button.onclick = () => {
      const others = state.only.filter((other) => other !== entry);
      update({ only: others.length < state.only.length ? others : [...others, entry] });
    };
  });
}

function press(group, isPressed) {
  [...byId(group).children].forEach((button, i) => button.setAttribute("aria-pressed", isPressed(i)));
}

function hint() {
  if (matchMedia("(hover: none)").matches) {
    return `Pinch to zoom. ${is3d() ? "Drag to rotate, and move with two fingers." : "Then drag to move."}`;
  }
  const drag = is3d() ? "Drag to rotate, and Shift + drag to move." : "Drag to move.";
  return `${drag} To zoom, hold Ctrl or ⌘ and scroll, or pinch.`;
}

export function showPanel(changes) {
  tooltip.hidden = true;
  if ("selected" in changes || "query" in changes || "colouring" in changes) showList();
  if ("colouring" in changes) showLegend();
  press("legend", (entry) => state.only.includes(entry));
  press("views", (number) => data.views[number] === state.view);
  byId("hint").textContent = hint();
}

for (const view of data.views) {
  element("button", view.title, byId("views")).onclick = () => update({ view, ...WHOLE_MAP });
}
for (const { title } of data.colourings) element("option", title, byId("colouring"));
byId("colouring").onchange = ({ target }) => update({ colouring: data.colourings[target.selectedIndex], only: [] });
byId("back").onclick = () => {
  update({ selected: -1 });
  search.focus();
};
search.oninput = () => update({ query: search.value, selected: -1 });
search.onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing && state.found.length) pick(state.found[0]);
};
document.querySelector("#map aside").onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [search, ...list.children];
  stops[Math.max(0, stops.indexOf(event.target)) + step]?.focus();
};
