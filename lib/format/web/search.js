// What a search means: a name as profctl prints it, a piece of text, or else a regular expression.
"use strict";
/* exported KIND_MARKS, makeMatcher, escapePattern */

const MAX_SEARCH_LENGTH = 4000;
const KIND_MARKS = [["kernel", " (kernel)", "_[k]"], ["inlined", " (inlined)", "_[i]"], ["jit", " (JIT)", "_[j]"]];
// As patterns, "[unknown]" and "main.(*T).Get" would match other names, or none.
const ONLY_A_NAME = /^\[[\w ]+\]$|^[^\\]*(\[\]|\.\(\*)[^\\]*$/;

function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

// Files count only where the text has one, or "lib" would match most names.
function namesOf(of, text) {
  return !of.spellings ? [of.name] : /( |\\)\(/.test(text) ? of.spellings : [of.label, of.spellings[0]];
}

// A table's row ends with the kind, and a name that did not fit has an ellipsis.
function nameMatcher(text) {
  const [kind, ...marks] = KIND_MARKS.find(([, ...marks]) => marks.some((mark) => text.endsWith(mark))) || [];
  const name = kind ? text.slice(0, -marks.find((mark) => text.endsWith(mark)).length) : text;
  const piece = name.replace(/^…|…$/g, ""), isWhole = kind && piece === name, lower = piece.toLowerCase();
  const fits = (spelling) => (isWhole ? spelling === name : spelling.toLowerCase().includes(lower));
  return {
    isCertain: piece !== text || ONLY_A_NAME.test(text),
    test: (of) => (!kind || of.kind === kind) && namesOf(of, piece).some(fits),
  };
}

// Gives a test of a function. Throws an Error that says what is wrong.
function makeMatcher(text, functions) {
  if (text.length > MAX_SEARCH_LENGTH) throw new Error(`Longer than ${MAX_SEARCH_LENGTH} characters`);
  const byName = nameMatcher(text);
  if (byName.isCertain || functions.some(byName.test)) return byName.test;
  // As in pattern_regex().
  const source = text.replace(/(?<=operator)[+*]+|(?<!\\)\(\)/g, escapePattern);
  try {
    const pattern = new RegExp(source, "i");
    return (of) => namesOf(of, text).some((name) => pattern.test(name));
  } catch (error) {
    throw new Error(`Bad pattern: ${error.message.replace(/^.*: /s, "").toLowerCase()}`);
  }
}
