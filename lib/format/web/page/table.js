// The cost of each function, wherever it was called, as a table that can be sorted.
"use strict";
/* global XHTML, add, addSwatch, byId, percent, qualifierEnds, toneOfFunction */
/* exported Table */

const ROWS_AT_A_TIME = 100, MAX_CELL_LENGTH = 300;
const COLUMNS = [["self", "Self"], ["total", "Total"], ["name", "Function"]];
const CHANGE_COLUMNS = [["growth", "Change"], ["before", "Before"], ["after", "After"], ["name", "Function"]];

// An entry has a field for each key that it can be sorted by.
function listEntries(costs, part) {
  const [selfOf, totalOf] = [costs.byFunction("self"), costs.byFunction("total")], entries = [];
  for (const of of costs.profile.functions) {
    const totals = totalOf(of.id), total = totals[0].weight;
    if (of.kind === "group" || !totals.some(({ count }) => count)) continue;
    if (!costs.isChange) {
      entries.push({ of, total, self: selfOf(of.id)[0].weight });
      continue;
    }
    const change = costs.change(part === "total" ? totals : selfOf(of.id)), growth = change.after - change.before;
    if (change.before || change.after || of.matches) entries.push({ of, total, ...change, growth, size: Math.abs(growth) });
  }
  return entries;
}

class Table {
  // onChoose(function), and onSort(order) with a key, or a key and "-reversed".
  constructor({ onChoose, onSort }) {
    Object.assign(this, { onChoose, onSort, element: byId("table"), limit: ROWS_AT_A_TIME, shown: [] });
    this.body = this.element.tBodies[0];
    byId("more").addEventListener("click", () => {
      const next = this.limit;
      this.limit *= 4;
      this.drawRows();
      this.body.rows[next].focus();
    });
    this.body.addEventListener("keydown", (event) => this.handleKey(event));
  }

  show(costs, texts, { order, part, isFiltered }) {
    const [key, reversed] = order.split("-"), sign = reversed ? -1 : 1;
    const byName = (a, b) => (a.of.name > b.of.name) - (a.of.name < b.of.name);
    const byValue = (a, b) => b[key] - a[key] || b.total - a.total || byName(a, b);
    Object.assign(this, { costs, texts, order });
    this.entries = listEntries(costs, part).filter(({ of }) => !isFiltered || of.matches)
      .sort((a, b) => sign * (key === "name" ? byName : byValue)(a, b));
    this.element.parentNode.classList.toggle("is-change", costs.isChange);
    this.drawHeadings(costs.isChange ? CHANGE_COLUMNS : COLUMNS, key, Boolean(reversed));
    this.drawRows();
  }

  drawHeadings(columns, sortKey, isReversed) {
    const row = this.element.tHead.rows[0];
    if (columns !== this.columns) {
      row.replaceChildren();
      for (const [key, text] of this.columns = columns) {
        add(add(row, XHTML, "th", { scope: "col" }), XHTML, "button", { id: `sort-${key}` }, text)
          .addEventListener("click", () => this.onSort(this.order === key ? `${key}-reversed` : key));
      }
    }
    columns.forEach(([key], i) => {
      if (key !== sortKey) row.cells[i].removeAttribute("aria-sort");
      else row.cells[i].setAttribute("aria-sort", isReversed === (key === "name") ? "descending" : "ascending");
    });
  }

  addShares(row, entry, largest) {
    for (const part of ["self", "total"]) {
      const weight = entry[part], attributes = { class: weight ? "" : "hint", title: this.texts.weight(weight) };
      add(row, XHTML, "td", attributes, weight ? percent(weight / this.costs.sizes.total[0]) : "–")
        .style.setProperty("--share", `${100 * weight / largest[part]}%`);
    }
  }

  // The unit of a time stands once, above the table.
  addRates(row, change) {
    const { texts } = this, bare = (text) => text.replace(/ (cores|threads)$/, "");
    const trend = change.isNoise ? "hint" : change.growth > 0 ? "grew" : "shrank";
    add(row, XHTML, "td", { class: trend, title: texts.change(change) }, bare(texts.difference(change)));
    for (const rate of [change.before, change.after]) add(row, XHTML, "td", {}, bare(texts.rate(rate)));
  }

  addRow(entry, largest) {
    const { of } = entry, row = add(this.body, XHTML, "tr", { tabindex: this.body.rows.length ? -1 : 0 });
    row.addEventListener("click", () => this.onChoose(of));
    if (this.costs.isChange) this.addRates(row, entry);
    else this.addShares(row, entry, largest);
    const cell = add(row, XHTML, "td", { title: [of.name, of.file].filter(Boolean).join("\n") });
    addSwatch(cell, toneOfFunction(of));
    const [end = 0] = qualifierEnds(of).slice(-1);
    add(cell, XHTML, "span", { class: "qualifier" }, of.name.slice(0, end));
    add(cell, XHTML, "span", {}, of.name.slice(end, end + MAX_CELL_LENGTH));
  }

  drawRows() {
    const { entries, focused } = this, most = (part) => entries.reduce((most, entry) => Math.max(most, entry[part]), 0);
    const largest = { self: most("self"), total: most("total") };
    this.shown = entries.slice(0, this.limit);
    this.body.replaceChildren();
    for (const entry of this.shown) this.addRow(entry, largest);
    this.mark(this.chosen);
    if (focused) this.focus(focused);
    byId("more").hidden = entries.length <= this.limit;
    byId("more").textContent = `Show more of ${entries.length.toLocaleString("en")} functions`;
  }

  mark(chosen) {
    this.chosen = chosen;
    this.shown.forEach(({ of }, i) => this.body.rows[i].classList.toggle("chosen", Boolean(chosen) && of.member === chosen.member));
  }

  // The function whose row has the focus, if any has.
  get focused() {
    const row = document.activeElement;
    return row && row.parentNode === this.body ? this.shown[row.sectionRowIndex].of : null;
  }

  focus(wanted = this.chosen) {
    if (this.shown.length) this.body.rows[Math.max(this.shown.findIndex(({ of }) => of === wanted), 0)].focus();
  }

  handleKey(event) {
    const row = event.target;
    const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
    if (next) {
      event.preventDefault();
      next.focus();
    } else if (event.key === "Enter") {
      row.click();
    }
  }
}
