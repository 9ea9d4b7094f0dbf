// The reader's choices are kept in the address after #, so that a reload or a link shows the same.
import { bringIntoView, moveTo } from "camera.js";
import { START, WHOLE_MAP, data, state, update } from "state.js";

export function writeAddress() {
  const { view, colouring, only, selected, query } = state;
  const fields = new URLSearchParams();
  if (selected >= 0) fields.set("select", data.names[selected]);
  if (query) fields.set("search", query);
  if (view !== START.view) fields.set("view", view.name);
  if (colouring !== START.colouring) fields.set("colour", colouring.title);
  for (const entry of only) fields.append("only", colouring.legend[entry]);
  for (const [key, usual] of Object.entries(WHOLE_MAP)) {
    if (state[key] !== usual) fields.set(key, Number(state[key].toFixed(4)));
  }
  const hash = fields.toString() && `#${fields}`;
  history.replaceState(null, "", location.href.split("#")[0] + hash);
}

// Whatever the address gets wrong is left as it is at the start.
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const number = (key) => (Number.isFinite(parseFloat(fields.get(key))) ? parseFloat(fields.get(key)) : START[key]);
  const colouring = data.colourings.find(({ title }) => title === fields.get("colour")) ?? START.colouring;
  update({
    view: data.views.find(({ name }) => name === fields.get("view")) ?? START.view,
    colouring,
    only: fields.getAll("only").map((name) => colouring.legend.indexOf(name)).filter((entry) => entry >= 0),
    selected: data.names.indexOf(fields.get("select")),
    query: fields.get("search") ?? "",
    yaw: number("yaw"),
    pitch: number("pitch"),
  });
  moveTo(number("x"), number("y"), number("zoom"));
  if (state.selected >= 0 && !fields.has("x")) bringIntoView(state.selected);
}
