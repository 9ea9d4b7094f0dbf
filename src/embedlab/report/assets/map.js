// The interactive map. Every control changes the state, and all that is shown follows from that.
import "gestures.js";
import { readAddress, writeAddress } from "address.js";
import { byId } from "dom.js";
import { draw } from "draw.js";
import { showPanel } from "panel.js";
import { canvas, onChange } from "state.js";

let frame, timer;

function drawSoon() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

onChange((changes) => {
  showPanel(changes);
  drawSoon();
  clearTimeout(timer);
  // Browsers limit how often the address may change, so a movement waits until it is over.
  timer = setTimeout(writeAddress, "x" in changes || "yaw" in changes ? 150 : 0);
});
canvas.onfocus = canvas.onblur = drawSoon;
new ResizeObserver(drawSoon).observe(canvas);
addEventListener("hashchange", readAddress);

readAddress();
draw();
if (location.hash) byId("map").scrollIntoView();
