// The menus for the event, the frames, the grouping and the filters.
"use strict";
/* global NO_ZOOM, XHTML, add, byId, percent */
/* exported Choices */

const MAX_VALUES_OFFERED = 100, MAX_OPTION_LENGTH = 60;

function addOption(parent, value, text) {
  add(parent, XHTML, "option", { value }, text.length > MAX_OPTION_LENGTH ? `${text.slice(0, MAX_OPTION_LENGTH)}…` : text);
}

function fillMenu(id, options, chosen) {
  const menu = byId(id);
  menu.replaceChildren();
  for (const [value, text] of new Map(options)) addOption(menu, value, text);
  menu.value = chosen;
  menu.parentNode.hidden = menu.length < 2;
}

// The weight of each row of labels that passes the filters, over the page's whole range.
function weighRows({ labels, sides }, filters) {
  const weights = new Float64Array(labels.nRows);
  for (const side of sides) for (let i = 0; i < side.rows.length; i++) weights[side.rows[i]] += side.weights[i];
  for (const [key, value] of filters) labels.column(key).forEach((other, row) => { if (other !== value) weights[row] = 0; });
  return weights;
}

class Choices {
  constructor(about, change) {
    Object.assign(this, { about, change });
    const listen = (id, patchOf) => byId(id).addEventListener("change", () => change(patchOf(byId(id).value)));
    listen("event", (event) => ({ event }));
    listen("frames", (frames) => ({ frames }));
    listen("by", (keys) => ({ by: JSON.parse(keys), zoom: NO_ZOOM }));
    listen("filter", (pair) => ({ filters: [...this.filters, JSON.parse(pair)] }));
  }

  show(view, { event, frames, by, filters }) {
    const { views } = this.about, { keys } = view.labels;
    const groupings = [this.about.by, by, ...keys.map((key) => [key]),
      ...keys.filter((key) => by.length && !by.includes(key)).map((key) => [...by, key]), []];
    this.filters = filters;
    fillMenu("event", views.map((other) => [other.event, other.event]), event);
    fillMenu("frames", views.filter((other) => other.event === event).map((other) => [other.frames, other.frames]), frames);
    fillMenu("by", groupings.map((list) => [JSON.stringify(list), list.join(", ") || "nothing"]), JSON.stringify(by));
    this.offerFilters(view);
    this.showFilters(view.labels);
  }

  // The heaviest values of each key that would narrow the samples.
  offerFilters(view) {
    const { labels } = view, menu = byId("filter"), weights = weighRows(view, this.filters);
    const whole = weights.reduce((a, b) => a + b, 0);
    menu.replaceChildren();
    add(menu, XHTML, "option", { value: "", hidden: "" }, "choose…");
    for (const key of labels.keys) {
      const sums = new Map();
      labels.column(key).forEach((value, row) => weights[row] && sums.set(value, (sums.get(value) || 0) + weights[row]));
      if (sums.size < 2) continue;
      const group = add(menu, XHTML, "optgroup", { label: key });
      for (const [value, weight] of Array.from(sums).sort((a, b) => b[1] - a[1]).slice(0, MAX_VALUES_OFFERED)) {
        addOption(group, JSON.stringify([key, value]), `${percent(weight / whole)}  ${labels.shown(value) || "(none)"}`);
      }
    }
    menu.parentNode.hidden = menu.length < 2;
  }

  showFilters(labels) {
    byId("filters").replaceChildren();
    for (const filter of this.filters) {
      const [key, value] = filter;
      add(byId("filters"), XHTML, "button", { class: "chip", title: "Remove this filter" }, `${key} = ${labels.shown(value) || "(none)"}`)
        .addEventListener("click", () => this.change({ filters: this.filters.filter(([other]) => other !== key) }));
    }
  }
}
