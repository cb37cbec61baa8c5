// The profctl command that prints the figures of the page as it stands.
"use strict";
/* global escapePattern, fullName, momentText */
/* exported commandFor */

const MAX_NAMES_FOCUSED = 20;

// Names are anyone's choice, and the line may be pasted by root.
function shellWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/\p{Cc}/gu, " ").replace(/'/g, "'\\''")}'`;
}

function rangeOptions(clock, range, since, until) {
  const [from, to] = clock.moments(range);
  return [[since, `@${momentText(from)}`], [until, `@${momentText(to)}`]];
}

// By name, since profctl's patterns are of another dialect, and see hidden frames too.
function focusOptions({ about, profile }) {
  const matched = profile.functions.filter((of) => of.matches), names = new Set(matched.map(fullName));
  const cannot = names.size > MAX_NAMES_FOCUSED || matched.some(({ kind }) => kind === "group") ||
    about.options.some(([flag]) => flag === "--focus");
  return cannot ? [] : Array.from(names, (name) => ["--focus", `^${escapePattern(name)}$`]);
}

// Two options of one kind widen a selection, so those that the reader has narrowed must go.
function selectorOptions({ about, state }) {
  const isNarrowed = ([flag, value]) => flag === "--label" && state.filters.some(([key]) => value.startsWith(`${key}=`));
  return [...about.options.filter((option) => !isNarrowed(option)), ...state.filters.map((pair) => ["--label", pair.join("=")])];
}

function commandFor(page) {
  const { about, clock, state, costs, chosen, range, baseRange } = page;
  const verb = costs.isChange ? "diff" : state.mode === "peek" && chosen ? "peek" : "top";
  const options = [...selectorOptions(page), ...(verb === "peek" ? [] : focusOptions(page))];
  if (state.event !== "cpu") options.push(["-e", state.event]);
  if (state.frames === "all") options.push(["--frames", "all"]);
  if (about.hasTimes) options.push(...rangeOptions(clock, range, "-S", "-U"));
  if (baseRange) options.push(...rangeOptions(clock, baseRange, "--base-since", "--base-until"));
  if (verb === "diff" ? state.part === "total" : verb === "top" && state.sort === "total") options.push(["--sort", "total"]);
  const name = verb === "peek" ? fullName(chosen) : null;
  const words = name === null ? options : name.startsWith("-") ? [...options, "--", name] : [name, ...options];
  return ["profctl", verb, ...words.flat()].map(shellWord).join(" ");
}
