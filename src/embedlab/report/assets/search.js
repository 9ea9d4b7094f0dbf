// Finding names as people type them: "the matrix" finds "Matrix, The (1999)".
const ARTICLES = ["the", "a", "an"];
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f'\u2019]/g, "").toLowerCase();
const words = (text) => text.match(/[\p{L}\p{N}\p{M}]+[+#]*/gu) ?? [];

let foldedNames;

// Whole words come before parts of words, and then names with little else in their main title.
function misfit(wanted, name) {
  const whole = words(name);
  const parts = wanted.filter((word) => !whole.includes(word)).length;
  const title = words(name.replace(/\([^()]*\)/g, " ").split(":")[0]);
  const others = title.filter((word) => !wanted.includes(word));
  return 1000 * parts + others.reduce((sum, word) => sum + (ARTICLES.includes(word) ? 0.5 : 1), 0);
}

// The positions of all names that hold every word of the query, best first.
export function search(query, names) {
  const typed = folded(query).trim();
  if (!typed) return [];
  foldedNames ??= names.map(folded);
  const wanted = words(typed).length ? words(typed) : [typed];
  return foldedNames
    .flatMap((name, i) => (wanted.every((word) => name.includes(word)) ? [[i, misfit(wanted, name)]] : []))
    .sort((a, b) => a[1] - b[1])
    .map(([i]) => i);
}
