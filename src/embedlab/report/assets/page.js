// What every page has: tables that sort, and snippets to copy.
import { element } from "dom.js";

const NUMBER = /^-?\d[\d,]*(\.\d+)?(e[-+]?\d+)?(?=$|\s)/;
const numberIn = (text) => Number(text.match(NUMBER)?.[0].replaceAll(",", ""));

// Numbers come first and blanks last, whichever way a column is sorted.
function compare(a, b, direction) {
  const [x, y] = [numberIn(a), numberIn(b)];
  if (!isNaN(x) && !isNaN(y)) return direction * (x - y);
  return isNaN(x) - isNaN(y) || !a - !b || direction * a.localeCompare(b, "en", { numeric: true });
}

function sortBy(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const text = (row) => row.cells[heading.cellIndex].textContent;
  body.append(...[...body.rows].sort((a, b) => compare(text(a), text(b), direction)));
}

for (const heading of document.querySelectorAll(".sortable th")) {
  const title = heading.textContent;
  heading.replaceChildren();
  element("button", title, heading).onclick = () => sortBy(heading);
}

for (const snippet of document.querySelectorAll(".snippet")) {
  const [button, code] = [snippet.querySelector("button"), snippet.querySelector("pre")];
  button.onclick = async () => {
    getSelection().selectAllChildren(code); // for Ctrl-C, where a page may not use the clipboard
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}
