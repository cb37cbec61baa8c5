// Fits a function's name in little room. Its own name says more than its package or class, which
// its neighbours share, so those go first.
"use strict";
/* exported fitLabel, qualifierEnds */

const MAX_QUALIFIED_LENGTH = 1000;
// What a compiler appends to a name, and which means nothing alone.
const NAME_SUFFIX = /^(\d|(cold|isra|part|constprop|llvm|abi0|func\d+)(\.|$))/;

// The offsets after each qualifier: of "a/b.(*c).d", those of "b", "(" and "d".
function qualifierEnds(of) {
  if (of.qualifierEnds) return of.qualifierEnds;
  const { name } = of, ends = [];
  const isQualified = of.kind !== "group" && name.length < MAX_QUALIFIED_LENGTH &&
    /^<?\w/.test(name) && !name.includes("+0x");
  let depth = 0;
  for (const { 0: mark, index } of isQualified ? name.matchAll(/::|[./ <>()[\]{}]/g) : []) {
    const end = index + mark.length;
    if ("<([{".includes(mark)) depth++;
    else if (">)]}".includes(mark)) depth--;
    else if (depth === 0 && (mark === " " || NAME_SUFFIX.test(name.slice(end)))) break;
    else if (depth === 0 && end < name.length) ends.push(end);
  }
  return (of.qualifierEnds = ends);
}

function cutText(text, columns) {
  const characters = Array.from(text.slice(0, 2 * columns + 2));
  let used = 0;
  const end = characters.findIndex((c) => (used += c >= "\u1100" ? 2 : 1) > columns);
  return end < 0 ? text : `${characters.slice(0, end - 1).join("")}…`;
}

function fitLabel(of, columns) {
  const name = of.name || "(none)", fits = (text, room) => cutText(text, room) === text;
  if (fits(name, columns)) return name;
  const ends = qualifierEnds(of), end = ends.find((end) => fits(name.slice(end), columns - 1));
  return end ? `…${name.slice(end)}` : cutText(name.slice(ends[ends.length - 1]), columns);
}
