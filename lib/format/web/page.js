// Holds what the reader has chosen, and keeps the heat map, the graph and the table in step with it.
"use strict";
/* global XHTML, add, addSwatch, makeMatcher, percent, Profile, Costs, Graph, HeatMap, Table, Texts,
   flameTree, invertedTree, peekTrees */

const VIEWS = {
  flame: { hint: "Callees hang below their caller. Click to zoom.", trees: (costs) => [flameTree(costs)] },
  inverted: { hint: "The top row is where samples landed; callers hang below.", trees: (costs) => [invertedTree(costs)] },
  peek: { hint: "Callers above, callees below. Choose another function in the table.", trees: peekTrees },
};
const CHANGE_LEGEND = [["more d2", "grew"], ["less d2", "shrank"], ["same", "within noise"]];
const KINDS = ["native", "inlined", "kernel", "jit", "interpreted", "truncated"];

const byId = (id) => document.getElementById(id);

function showText(id, text) {
  Object.assign(byId(id), { textContent: text || "", hidden: !text });
}

class Page {
  constructor(profile) {
    Object.assign(this, { profile, texts: new Texts(profile), view: "flame", range: null, baseRange: null });
    this.graph = new Graph(byId("graph"), {
      onHover: (frame, event) => this.showTooltip(frame, event),
      onCursor: (frame) => showText("status", [frame.of.name, ...this.texts.frame(frame)].join("  ·  ")),
      onZoom: () => {
        byId("reset").hidden = !this.graph.isZoomed;
        byId("tooltip").hidden = true;
      },
    });
    this.table = new Table(byId("table"), byId("more"), this.texts, (of) => this.showView("peek", of));
    this.heatMap = new HeatMap(byId("heat-map"), profile, this.texts, {
      onSelect: (range, startsComparison) => this.select(range, (startsComparison && this.range) || this.baseRange),
      onHover: (cell, weight) => showText("cell", cell !== null && this.texts.cell(cell, weight)),
    });

    showText("title", profile.title);
    for (const line of profile.caption.split("\n").filter(Boolean)) add(byId("caption"), XHTML, "span", {}, line);
    // Other tools' files have all their samples at one moment.
    const heat = profile.heat();
    byId("time").hidden = Boolean(profile.base) || !heat.some((weight, cell) => weight && cell);
    this.heatMap.show(heat);
    this.listen();
    this.showRanges();
    this.recount();
    byId("graph").focus();
  }

  listen() {
    const dark = window.matchMedia("(prefers-color-scheme: dark)");
    dark.addEventListener("change", () => this.setDark(dark.matches));
    this.setDark(dark.matches);
    const clicks = {
      theme: () => this.setDark(!this.isDark),
      "show-keys": () => byId("keys").showModal(),
      compare: () => this.compare(),
      clear: () => this.select(null, null),
      reset: () => this.resetZoom(),
    };
    for (const view of Object.keys(VIEWS)) clicks[`view-${view}`] = () => this.chooseView(view);
    for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
    byId("search").addEventListener("input", () => this.search());
    document.addEventListener("keydown", (event) => this.handleKey(event));
  }

  setDark(isDark) {
    this.isDark = document.documentElement.classList.toggle("dark", isDark);
    showText("theme", isDark ? "Light" : "Dark");
    this.heatMap.paintCells();
    this.graph.paint();
    if (this.costs) this.showLegend();
  }

  // The selection follows the pointer at once, and the costs once a frame.
  select(range, baseRange) {
    Object.assign(this, { range, baseRange });
    this.showRanges();
    cancelAnimationFrame(this.pendingCount);
    this.pendingCount = requestAnimationFrame(() => this.recount());
  }

  compare() {
    if (this.range) this.select(null, this.range);
  }

  showRanges() {
    const { range, baseRange, texts } = this;
    showText("base-range", baseRange && `Before: ${texts.range(baseRange)}`);
    showText("range", range && `${baseRange ? "After: " : ""}${texts.range(range)}`);
    byId("compare").hidden = !range || Boolean(baseRange);
    byId("clear").hidden = !range && !baseRange;
    const hints = baseRange ? ["Now drag over the range to compare it with.", ""]
      : ["Drag to select a range of time.", "Shift and drag to compare it with another."];
    showText("time-hint", hints[range ? 1 : 0]);
    Object.assign(this.heatMap, { range, baseRange }).paint();
  }

  recount() {
    const { profile, range, baseRange } = this, keepsPlace = Boolean(this.costs);
    this.costs = new Costs(profile, range || baseRange, range && baseRange);
    this.table.show(this.costs);
    this.showTrees(keepsPlace);
    this.showMatched();
    this.showLegend();
  }

  showLegend() {
    const present = new Set(this.profile.functions.map(({ kind }) => kind));
    const kinds = KINDS.filter((kind) => present.has(kind)).map((kind) => [`${kind} s2`, kind]);
    byId("legend").replaceChildren();
    for (const [tone, name] of this.costs.isChange ? CHANGE_LEGEND : kinds) {
      const entry = add(byId("legend"), XHTML, "span", {});
      addSwatch(entry, tone);
      entry.append(name);
    }
  }

  showTrees(keepsPlace) {
    this.graph.show(VIEWS[this.view].trees(this.costs, this.chosen && this.chosen.id), keepsPlace);
    for (const view of Object.keys(VIEWS)) byId(`view-${view}`).setAttribute("aria-pressed", view === this.view);
    showText("status", VIEWS[this.view].hint);
  }

  showView(view, chosen) {
    Object.assign(this, { view, chosen });
    this.table.chosen = chosen;
    this.showTrees(false);
  }

  // Callers and callees are those of the frame at the cursor, or else of the table's first function.
  chooseView(view) {
    const { cursor } = this.graph, [first] = this.table.listed;
    const chosen = (cursor && cursor.of.id && cursor.of) || this.chosen || (first && first.of);
    if (view === "peek" && !chosen) return;
    this.showView(view, view === "peek" ? chosen : null);
    this.table.draw();
    byId("graph").focus();
  }

  resetZoom() {
    this.graph.zoom(this.graph.trees[0].root);
  }

  search() {
    const text = byId("search").value.trim(), matcher = makeMatcher(text);
    for (const of of this.profile.functions) of.matches = of.id > 0 && text !== "" && matcher(of.name);
    this.matches = text ? this.profile.flagMatches() : null;
    this.table.isFiltered = Boolean(text);
    this.table.draw();
    this.heatMap.show(this.profile.heat(this.matches));
    this.graph.paint();
    this.showMatched();
  }

  showMatched() {
    const share = this.matches && this.costs.flaggedShare(this.matches);
    byId("matched").textContent = this.matches ? (share ? `Matched: ${percent(share)}` : "No match") : "";
  }

  showTooltip(frame, event) {
    const tooltip = byId("tooltip"), gap = 14;
    tooltip.hidden = !frame;
    if (!frame) return;
    tooltip.replaceChildren();
    add(tooltip, XHTML, "b", {}, frame.of.name || "(none)");
    tooltip.append(this.texts.frame(frame).join("\n"));
    const { offsetWidth, offsetHeight } = tooltip;
    const fitsBelow = event.clientY + gap + offsetHeight < window.innerHeight;
    tooltip.style.left = `${Math.max(Math.min(event.clientX + gap, window.innerWidth - offsetWidth), 0)}px`;
    tooltip.style.top = `${Math.max(event.clientY + (fitsBelow ? gap : -offsetHeight - gap), 0)}px`;
  }

  escape() {
    if (byId("search").value) {
      byId("search").value = "";
      this.search();
    } else if (this.graph.isZoomed) {
      this.resetZoom();
    } else if (this.range || this.baseRange) {
      this.select(null, null);
    }
    byId("graph").focus();
  }

  handleKey(event) {
    if (byId("keys").open || event.altKey) return;
    const search = () => {
      byId("search").focus();
      byId("search").select();
    };
    let actions = {
      "/": search,
      "?": () => byId("keys").showModal(),
      f: () => this.chooseView("flame"),
      i: () => this.chooseView("inverted"),
      c: () => this.chooseView("peek"),
      g: () => byId("graph").focus(),
      t: () => this.table.focus(),
      h: () => byId("heat-map").focus(),
      b: () => this.compare(),
      d: () => this.setDark(!this.isDark),
      Escape: () => this.escape(),
    };
    if (event.target === byId("search")) actions = { Escape: actions.Escape, Enter: actions.g };
    if (event.ctrlKey || event.metaKey) actions = { f: search };
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }
}

Profile.load(byId("data").textContent).then((profile) => new Page(profile)).catch((error) => {
  showText("title", `This page cannot be shown: ${error.message}`);
  throw error;
});
