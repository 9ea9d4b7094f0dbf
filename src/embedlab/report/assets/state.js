// The map's data, and what the reader has chosen. Points are numbered in order of importance.
import { byId } from "dom.js";
import { search } from "search.js";

export const data = JSON.parse(byId("map-data").textContent);
export const canvas = document.querySelector("#map canvas");
export const points = [...data.names.keys()];

export const WHOLE_MAP = { zoom: 1, x: 0, y: 0, yaw: 0.5, pitch: 0.35 }; // x, y: the centre
export const START = {
  ...WHOLE_MAP,
  view: data.views[0],
  colouring: data.colourings[0],
  only: [], // the entries of the legend that are shown; none means all
  selected: -1,
  query: "",
};
export const state = { ...START, found: [] };

const listeners = [];
export const onChange = (listener) => listeners.push(listener);

export function update(changes) {
  Object.assign(state, changes);
  if ("query" in changes) state.found = search(state.query, data.names);
  for (const listener of listeners) listener(changes);
}

export const clear = () => update({ selected: -1, query: "", only: [] });

// A film has several genres, though only one colour.
export function belongs(point, entry, { members, groups } = state.colouring) {
  return members ? Boolean((members[point] >> entry) & 1) : groups[point] === entry;
}

export const passesFilter = (point) =>
  !state.only.length || state.only.some((entry) => belongs(point, entry));
