// Finding names as people type them: "the matrix" finds "Matrix, The (1999)".
const ARTICLES = ["the", "a", "an"];
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f'\u2019]/g, "").toLowerCase();
const words = (text) => text.match(/[\p{L}\p{N}\p{M}]+[+#]*/gu) ?? [];
const joined = (text) => text.replace(/(?<=[\p{L}\p{N}])[^\p{L}\p{N}\p{M}\s():+#](?=[\p{L}\p{N}])/gu, "");

let spellings; // of each name: "spider-man", and "spiderman"

// Whole words come before parts of words, and then names with little else in their main title.
function misfit(wanted, name) {
  if (!wanted.every((word) => name.includes(word))) return Infinity;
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
  spellings ??= names.map(folded).map((name) => [...new Set([name, joined(name)])]);
  const wanted = words(typed).length ? words(typed) : [typed];
  const misfits = spellings.map((both) => Math.min(...both.map((name) => misfit(wanted, name))));
  return [...names.keys()].filter((i) => misfits[i] < Infinity).sort((a, b) => misfits[a] - misfits[b]);
}
