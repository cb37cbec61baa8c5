// What the buttons and the keys do, and the page's start.
"use strict";
/* global MODES, Page, byId, commandFor, copyText, readAbout, showLegend, showText */

function setDark(page, isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  showText("theme", isDark ? "Light" : "Dark");
  if (!page.costs) return;
  page.time.paint();
  page.graph.paint();
  showLegend(page.costs);
}

// Callers and callees are those of the row or the frame that the keyboard is at, or else of the first row.
function chooseMode(page, mode) {
  const { table, graph: { cursor } } = page, [first] = table.shown;
  const chosen = table.focused || (cursor && cursor.of.kind !== "group" && cursor.of) || page.chosen || (first && first.of);
  if (mode !== "peek") page.change({ mode, chosen: "" });
  else if (chosen) page.choose(chosen);
  byId("graph").focus();
}

function resetZoom(page) {
  page.change({ zoom: { ...page.state.zoom, ...Object.fromEntries(page.zoomedTrees().map((tree) => [tree, []])) } });
}

function stepToMatch(page, step) {
  page.listed = page.listed || { ...page.matches.list(page.roots), index: step > 0 ? -1 : 0 };
  const { listed, listed: { found, hasMore } } = page;
  byId("graph").focus();
  if (!found.length) return;
  listed.index = (listed.index + step + found.length) % found.length;
  page.graph.reveal(found[listed.index]);
  byId("status").firstChild.prepend(`${listed.index + 1} of ${found.length.toLocaleString("en")}${hasMore ? " or more" : ""}: `);
}

function stepBack(page) {
  const { search, range, baseRange, filters } = page.state;
  if (search) page.change({ search: "" });
  else if (page.zoomedTrees().length) resetZoom(page);
  else if (range || baseRange) page.change({ range: null, baseRange: null });
  else if (filters.length) page.change({ filters: [] });
  byId("graph").focus();
}

// Each is the id of its button, its key, and what it does.
function listActions(page) {
  const search = () => {
    byId("search").focus();
    byId("search").select();
  };
  return [
    ...Object.keys(MODES).map((mode, i) => [`view-${mode}`, "fic"[i], () => chooseMode(page, mode)]),
    ["theme", "d", () => setDark(page, !document.documentElement.classList.contains("dark"))],
    ["show-keys", "?", () => byId("keys").showModal()],
    ["copy-link", "l", () => copyText(page.address.link(page.state))],
    ["copy-command", "p", () => copyText(...commandFor(page))],
    ["compare", "b", () => page.state.range && page.change({ baseRange: page.state.range, range: null })],
    ["clear", null, () => page.change({ range: null, baseRange: null })],
    ["reset", null, () => resetZoom(page)],
    ["next", "n", () => stepToMatch(page, 1)],
    ["previous", "N", () => stepToMatch(page, -1)],
    [null, "/", search],
    [null, "g", () => byId("graph").focus()],
    [null, "t", () => page.table.focus()],
    [null, "h", () => byId("heat-map").focus()],
    [null, "Escape", () => stepBack(page)],
  ];
}

// The key of the action that an event asks for. Fields and menus keep their letters.
function keyOf({ key, target, altKey, ctrlKey, metaKey, shiftKey }) {
  if (byId("keys").open || altKey) return null;
  if (ctrlKey || metaKey) return key === "f" ? "/" : null;
  if (target === byId("search") && key === "Enter") return shiftKey ? "N" : "n";
  return key === "Escape" || !target.matches("input, select") ? key : null;
}

function listen(page) {
  const actions = listActions(page).map(([id, key, action]) => [id, key, () => {
    page.catchUp();
    action();
  }]);
  for (const [id, , action] of actions) if (id) byId(id).addEventListener("click", action);
  document.addEventListener("keydown", (event) => {
    const key = keyOf(event), [, , action] = actions.find((entry) => key && entry[1] === key) || [];
    if (!action) return;
    event.preventDefault();
    action();
  });
  byId("search").addEventListener("input", () => page.changeSoon({ search: byId("search").value }, "search"));
  for (const id of ["search", "heat-map"]) byId(id).addEventListener("blur", () => page.address.endGesture());
  byId("change-of").addEventListener("change", () => page.change({ part: byId("change-of").value }));
  byId("change-sort").addEventListener("change", () => page.change({ changeSort: byId("change-sort").value }));
}

async function start() {
  const page = new Page(await readAbout()), dark = window.matchMedia("(prefers-color-scheme: dark)");
  dark.addEventListener("change", () => setDark(page, dark.matches));
  setDark(page, dark.matches);
  await page.show(page.address.read());
  listen(page);
}

start().catch((error) => {
  showText("title", `This page cannot be shown: ${error.message}`);
  document.body.setAttribute("aria-busy", "false");
  throw error;
});
