// The profctl command that prints the figures of the page as it stands.
"use strict";
/* global KIND_MARKS, escapePattern, fullName, momentText */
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

// By name, since profctl's patterns are of another dialect, and see hidden frames too. Null if it cannot be said.
function focusOptions({ about, profile }) {
  const matched = profile.functions.filter((of) => of.matches);
  const names = new Set(matched.map((of) => fullName(of) + (KIND_MARKS.find(([kind]) => kind === of.kind) || ["", "", ""])[2]));
  const cannot = !names.size || names.size > MAX_NAMES_FOCUSED || matched.some(({ kind }) => kind === "group") ||
    about.options.some(([flag]) => flag === "--focus");
  return cannot ? null : Array.from(names, (name) => ["--focus", `^${escapePattern(name)}$`]);
}

// Two options of one kind widen a selection, so those that the reader has narrowed must go.
function selectorOptions({ about, state, profile }) {
  const hasKey = ([flag, value], key) => flag === "--label" && value.startsWith(`${key}=`);
  const options = [...about.options.filter((option) => !state.filters.some(([key]) => hasKey(option, key))),
    ...state.filters.map((pair) => ["--label", pair.join("=")])];
  // profctl leaves out idle threads unless they are named.
  const waits = new Set(profile.view.labels.column("wait"));
  const namesWaits = waits.has("idle") && !options.some((option) => hasKey(option, "wait"));
  return [...options, ...Array.from(namesWaits ? waits : [], (wait) => ["--label", `wait=${wait}`])];
}

// Gives the text, and what it lacks of the view.
function commandFor(page) {
  const { about, clock, state, costs, chosen, range, baseRange } = page;
  const verb = costs.isChange ? "diff" : state.mode === "peek" && chosen ? "peek" : "top";
  const focus = verb === "peek" || !page.matches.matcher ? [] : focusOptions(page);
  const options = [...selectorOptions(page), ...focus || []];
  if (state.event !== "cpu") options.push(["-e", state.event]);
  if (state.frames === "all") options.push(["--frames", "all"]);
  if (about.hasTimes) options.push(...rangeOptions(clock, range, "-S", "-U"));
  if (baseRange) options.push(...rangeOptions(clock, baseRange, "--base-since", "--base-until"));
  if (verb === "diff" ? state.part === "total" : verb === "top" && state.sort === "total") options.push(["--sort", "total"]);
  const name = verb === "peek" ? fullName(chosen) : null;
  const words = name === null ? options : name.startsWith("-") ? [...options, "--", name] : [name, ...options];
  return [["profctl", verb, ...words.flat()].map(shellWord).join(" "), focus ? "" : ", without the search"];
}
