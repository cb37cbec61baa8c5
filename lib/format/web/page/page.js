// Holds what the reader has chosen, and keeps each part of the page in step with it.
"use strict";
/* global Address, Choices, Clock, Costs, Graph, Matches, NO_ZOOM, Profile, Table, Texts, TimePane, byId, flameTree,
   followPath, fullName, invertedTree, pathOf, peekTrees, readView, showFrame, showHeading, showHint, showLegend, showMatched,
   showText, showTooltip */
/* exported Page, MODES */

const QUICK_MS = 25, PAUSE_MS = 150;

// Each of its trees has a zoom of its own in the state.
const MODES = {
  flame: { trees: ["flame"], hint: "Callees hang below their caller. Click to zoom." },
  inverted: { trees: ["inverted"], hint: "The top row is where samples landed; callers hang below." },
  peek: { trees: ["callees", "callers"], hint: "Callers above, callees below. Choose another function in the table." },
};

class Page {
  constructor(about) {
    Object.assign(this, { about, clock: new Clock(about), views: [], inputs: {} });
    this.address = new Address(about, this.clock, (state) => this.show(state));
    this.graph = new Graph(byId("graph"), {
      onHover: (frame, event) => showTooltip(this.texts, frame, event),
      onCursor: (frame) => showFrame(this.texts, frame),
      onZoom: (frame) => this.zoom(frame),
    });
    this.table = new Table({
      onChoose: (of) => this.choose(of),
      onSort: (order) => this.change({ [this.costs.isChange ? "changeSort" : "sort"]: order }),
    });
    this.time = new TimePane(about, this.clock, {
      onSelect: (range, options) => this.select(range, options),
      onFinding: (finding) => this.showFinding(finding),
    });
    this.choices = new Choices(about, (patch) => this.change(patch));
    showText("title", about.title);
  }

  change(patch, gesture) {
    const state = { ...this.state, ...patch };
    this.address.write(state, gesture);
    this.show(state);
  }

  // For a drag or typing. Where counting is slow, it waits for a pause, so that the hand never does.
  changeSoon(patch, gesture) {
    this.state = { ...this.state, ...patch };
    this.address.write(this.state, gesture);
    document.body.setAttribute("aria-busy", "true");
    clearTimeout(this.pending);
    this.pending = setTimeout(() => this.catchUp(), this.countingMs > QUICK_MS ? PAUSE_MS : 0);
  }

  catchUp() {
    if (this.pending) this.show(this.state);
  }

  select(range, { comparing, gesture }) {
    const baseRange = this.state.baseRange || (comparing && this.state.range) || null;
    this.changeSoon({ range, baseRange }, gesture);
    this.time.showRanges(range, baseRange);
  }

  zoom(frame) {
    const { trees } = MODES[this.mode], zoom = { ...this.state.zoom };
    for (const tree of frame.parent ? [trees[this.graph.treeOf(frame)]] : trees) zoom[tree] = pathOf(frame);
    this.change({ zoom });
  }

  choose(of) {
    this.change({ mode: "peek", chosen: fullName(of), zoom: { ...this.state.zoom, callers: [], callees: [] } });
  }

  showFinding({ range, baseRange, event, unit }) {
    const cellsOf = (moments) => moments && this.clock.range(...moments.map(BigInt));
    this.change({
      range: cellsOf(range), baseRange: cellsOf(range) && cellsOf(baseRange), filters: unit ? [["unit", unit]] : [],
      event: this.about.views.some((view) => view.event === event) ? event : this.state.event,
      mode: "flame", chosen: "", search: "", zoom: NO_ZOOM,
    });
  }

  // An event with no runtime's frames has one view for both.
  async show(state) {
    clearTimeout(this.pending);
    Object.assign(this, { state, pending: null });
    const { views } = this.about, isOfEvent = ({ event }) => event === state.event;
    const index = views.indexOf(views.find((view) => isOfEvent(view) && view.frames === state.frames) || views.find(isOfEvent));
    if (!this.views[index]) {
      document.body.setAttribute("aria-busy", "true");
      this.views[index] = readView(this.about, index).then((view) => { this.views[index] = view; });
    }
    if (this.views[index] instanceof Promise) await this.views[index];
    if (state !== this.state) return;
    const focused = document.activeElement, { costs, matches } = this, start = performance.now();
    this.render(this.views[index]);
    if (costs !== this.costs || matches !== this.matches) this.countingMs = performance.now() - start;
    document.body.setAttribute("aria-busy", "false");
    // A control that has just done away with itself would take the keyboard with it.
    if (focused === document.body || !focused.isConnected || focused.closest("[hidden]")) {
      if (!this.table.focused) byId("graph").focus({ preventScroll: true });
    }
  }

  // Whether a step has other inputs than it last had. Objects are compared by identity.
  needs(step, objects, values) {
    const inputs = [...objects, JSON.stringify(values)], last = this.inputs[step];
    this.inputs[step] = inputs;
    return !last || inputs.some((input, i) => input !== last[i]);
  }

  render(view) {
    const { state } = this, search = state.search.trim();
    const [range, baseRange] = view.unit === "held-bytes" ? [null, null] : [state.range, state.baseRange];
    Object.assign(this, { range: range || baseRange, baseRange: range && baseRange });
    if (this.needs("view", [view])) {
      Object.assign(this, { texts: new Texts(view), whole: view.sides[0].weights.reduce((a, b) => a + b, 0) });
      showHeading(view);
    }
    if (this.needs("choices", [view], [state.frames, state.by, state.filters])) this.choices.show(view, state);
    // As in diff: after a deploy, only one side would have them.
    const hidesInlined = this.about.hasAddedInlines && Boolean(this.baseRange);
    if (this.needs("profile", [view], [state.by, state.filters, hidesInlined])) {
      this.profile = new Profile(view, state.by, state.filters, hidesInlined);
    }
    if (this.needs("search", [this.profile], search)) {
      this.matches = new Matches(this.profile, search);
      this.time.showSamples(this.profile, this.texts, this.matches);
    }
    if (this.needs("costs", [this.profile], [this.range, this.baseRange])) {
      this.costs = new Costs(this.profile, this.clock.cellNs, this.range, this.baseRange, this.costs);
      showText("totals", this.texts.totals(this.costs, this.whole));
      showLegend(this.costs);
    }
    if (byId("search").value !== state.search) byId("search").value = state.search;
    this.time.showRanges(range, baseRange);
    if (this.needs("matched", [this.costs, this.matches])) showMatched(this.costs, this.matches, Boolean(this.range));
    this.renderTable();
    this.renderGraph();
  }

  renderTable() {
    const { costs, matches, texts, state: { sort, changeSort, part } } = this, order = costs.isChange ? changeSort : sort;
    if (!this.needs("table", [costs, matches], [order, part])) return;
    this.table.show(costs, texts, { order, part, isFiltered: Boolean(matches.matcher) });
    byId("change-choices").hidden = !costs.isChange;
    byId("change-unit").textContent = `in ${texts.rateUnit}`;
    byId("change-of").value = part;
    byId("change-sort").value = ["size", "growth"].includes(order) ? order : "";
  }

  // A link may name a function that this event or these frames lack.
  findChosen() {
    const { chosen } = this.state, functions = this.profile.functions.filter(({ kind }) => kind !== "group");
    if (!chosen) return this.table.shown.map(({ of }) => of)[0];
    const alike = functions.filter((of) => fullName(of) === chosen);
    return alike.find(({ kind }) => kind !== "inlined") || alike[0] ||
      functions.find((of) => of.spellings && of.spellings.includes(chosen));
  }

  renderGraph() {
    const { costs, matches, state: { mode, chosen, zoom } } = this;
    if (this.needs("trees", [costs], [mode, chosen, mode === "inverted" && zoom.flame])) {
      this.mode = mode;
      this.chosen = mode === "peek" ? this.findChosen() : null;
      // The inverted graph is of the stacks that the flame graph is zoomed in on.
      this.within = mode === "inverted" && followPath(flameTree(costs), zoom.flame);
      this.roots = mode === "flame" ? [flameTree(costs)] : this.within ? [invertedTree(costs, this.within.frame.nodes[0])]
        : this.chosen ? peekTrees(costs, this.chosen) : [];
      this.table.mark(this.chosen);
      for (const name of Object.keys(MODES)) byId(`view-${name}`).setAttribute("aria-pressed", name === mode);
    }
    if (this.needs("steps", [this.roots, matches])) this.listed = null;
    if (!this.needs("graph", [this.roots, matches], zoom)) return;
    const places = this.roots.map((root, i) => followPath(root, zoom[MODES[mode].trees[i]]));
    this.graph.show({
      subject: `${this.state.event} ${mode} ${chosen}`, roots: this.roots, zoomed: places.map(({ frame }) => frame), matches,
      emptyText: this.emptyText(),
    });
    byId("reset").hidden = !this.zoomedTrees().length;
    byId("tooltip").hidden = true;
    showHint(this.hint([this.within, ...places].some((place) => place && place.isShort)));
  }

  zoomedTrees() {
    const trees = this.mode === "inverted" ? ["flame", "inverted"] : MODES[this.mode].trees;
    return trees.filter((tree) => this.state.zoom[tree].length);
  }

  emptyText() {
    const { costs, state } = this, where = this.range ? " in this range" : "";
    if (costs.sizes.total[0]) return `Other functions have samples${where}, but ${state.chosen} has none`;
    if (this.range && !costs.sides.some(({ ns }) => ns)) return `${state.event} was not sampled${where}`;
    return `No samples${where}${state.filters.length ? " pass the filters" : ""}`;
  }

  hint(isZoomShort) {
    if (isZoomShort) return "The frame that was zoomed in on has no samples here, so its nearest caller stands in.";
    if (this.within && this.within.frame.parent) return `Only the stacks through ${this.within.frame.of.name}. ${MODES.inverted.hint}`;
    const overlaps = (root) => root.children.reduce((sum, { size }) => sum + size, 0) > root.size * (1 + 1e-9);
    if (this.roots.some(overlaps)) return "Recursion puts a sample under several calls, so their widths shrink to fit.";
    return MODES[this.mode].hint;
  }
}
