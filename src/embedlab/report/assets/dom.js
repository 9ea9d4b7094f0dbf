// Names reach the page only through here, as text.
export function element(tag, text, parent) {
  const made = document.createElement(tag);
  made.textContent = text;
  parent.append(made);
  return made;
}

export const byId = (id) => document.getElementById(id);
