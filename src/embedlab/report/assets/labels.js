// The label placer. A box is a centre (x, y) with half its width and height (w, h).
const NEAR = 14; // turns of the spiral that an optional label may take
const FAR = 500;

export const overlap = (a, b) => Math.abs(a.x - b.x) < a.w + b.w && Math.abs(a.y - b.y) < a.h + b.h;

// The nearest free spot on a spiral around the point.
function freeSpot({ anchor, w, h }, turns, taken, width, height) {
  for (let turn = 0; turn < turns; turn++) {
    const [across, up] = [Math.sin(2.4 * turn), Math.cos(2.4 * turn)];
    const reach = anchor.w + 2 + 0.6 * turn;
    const [x, y] = [anchor.x + (reach + w) * across, anchor.y - (reach + h) * up];
    const spot = { x, y, w, h };
    const isInside = x > w && x < width - w && y > h && y < height - h;
    if (isInside && !overlap(spot, anchor) && !taken.some((box) => overlap(box, spot))) return spot;
  }
}

// Labels every `required` point, and then `optional` ones that have room, up to `most` in all.
// `labelOf(point)` gives the label's text, w and h, and the box of its dot as `anchor`.
export function placeLabels({ required, optional, most, labelOf, width, height }) {
  const wanted = required.map(labelOf);
  const taken = wanted.map((label) => label.anchor);
  const placed = [];

  function place(label, turns) {
    const spot = freeSpot(label, turns, taken, width, height);
    if (!spot) return;
    placed.push({ ...label, ...spot });
    taken.push(spot, label.anchor);
  }

  for (const label of wanted) place(label, FAR);
  for (const point of optional.slice(0, 10 * most)) {
    if (placed.length >= most) break;
    const label = labelOf(point);
    if (!placed.some((other) => overlap(other, label.anchor))) place(label, NEAR);
  }
  return placed;
}
