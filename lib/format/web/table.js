// The cost of each function, wherever it was called, as a table that can be sorted.
"use strict";
/* global XHTML, add, addSwatch, percent, qualifierEnds, toneOfFunction */
/* exported Table */

const ROWS_AT_A_TIME = 100, MAX_CELL_LENGTH = 300;

class Table {
  constructor(element, moreButton, texts, onChoose) {
    Object.assign(this, { element, moreButton, texts, onChoose });
    Object.assign(this, { sortKey: "self", isAscending: false, limit: ROWS_AT_A_TIME });
    this.body = element.tBodies[0];
    this.headings = ["self", "total", "name"].map((key) => {
      const cell = add(element.tHead.rows[0], XHTML, "th", { scope: "col" });
      const button = add(cell, XHTML, "button", { id: `sort-${key}` });
      button.addEventListener("click", () => this.sortBy(key));
      return { key, cell, button };
    });
    moreButton.addEventListener("click", () => {
      this.limit *= 4;
      this.draw();
    });
    this.body.addEventListener("keydown", (event) => this.handleKey(event));
  }

  show(costs) {
    const [selfOf, totalOf] = [costs.byFunction("self"), costs.byFunction("total")];
    const figure = (sums) => {
      if (!costs.isChange) return { value: sums[0].weight, share: sums[0].weight / costs.sizes.total[0] };
      const change = costs.change(sums);
      return { value: Math.abs(change.after - change.before), change };
    };
    this.costs = costs;
    this.entries = [];
    this.largest = { self: 0, total: 0 };
    for (const of of costs.profile.functions) {
      const total = totalOf(of.id);
      if (of.kind === "group" || !total.some(({ count }) => count)) continue;
      const entry = { of, self: figure(selfOf(of.id)), total: figure(total) };
      for (const part of ["self", "total"]) this.largest[part] = Math.max(this.largest[part], entry[part].value);
      this.entries.push(entry);
    }
    this.sort();
  }

  sortBy(key) {
    this.isAscending = key === this.sortKey ? !this.isAscending : key === "name";
    this.sortKey = key;
    this.sort();
  }

  sort() {
    const key = this.sortKey, sign = this.isAscending ? 1 : -1;
    const byName = (a, b) => (a.of.name > b.of.name) - (a.of.name < b.of.name);
    const byValue = (a, b) => a[key].value - b[key].value || a.total.value - b.total.value || byName(b, a);
    this.entries.sort((a, b) => sign * (key === "name" ? byName : byValue)(a, b));
    this.draw();
  }

  addFigure(row, { value, share, change }, largest) {
    if (change) {
      const trend = change.after > change.before ? "grew" : "shrank";
      const attributes = { class: change.isNoise ? "hint" : trend, title: this.texts.change(change) };
      add(row, XHTML, "td", attributes, this.texts.difference(change).replace(/ (cores|threads)$/, ""));
      return;
    }
    const attributes = { class: value ? "" : "hint", title: this.texts.weight(value) };
    const cell = add(row, XHTML, "td", attributes, value ? percent(share) : "–");
    cell.style.setProperty("--share", `${100 * value / largest}%`);
  }

  addRow({ of, self, total }) {
    const row = add(this.body, XHTML, "tr", { tabindex: this.body.rows.length ? -1 : 0 });
    row.classList.toggle("chosen", of === this.chosen);
    row.addEventListener("click", () => {
      for (const other of this.body.rows) other.classList.toggle("chosen", other === row);
      this.onChoose(of);
    });
    this.addFigure(row, self, this.largest.self);
    this.addFigure(row, total, this.largest.total);
    const cell = add(row, XHTML, "td", { title: [of.name, of.file].filter(Boolean).join("\n") });
    addSwatch(cell, toneOfFunction(of));
    const [end = 0] = qualifierEnds(of).slice(-1);
    add(cell, XHTML, "span", { class: "qualifier" }, of.name.slice(0, end));
    add(cell, XHTML, "span", {}, of.name.slice(end, end + MAX_CELL_LENGTH));
  }

  // The owner sets `chosen`, a function to mark, and `isFiltered`, to show only those that match.
  draw() {
    const { isChange } = this.costs;
    this.element.classList.toggle("is-change", isChange);
    for (const { key, cell, button } of this.headings) {
      button.textContent = { self: "Self", total: "Total", name: "Function" }[key];
      if (isChange && key !== "name") button.prepend("Δ ");
      if (key === this.sortKey) cell.setAttribute("aria-sort", this.isAscending ? "ascending" : "descending");
      else cell.removeAttribute("aria-sort");
    }
    const entries = this.listed = this.isFiltered ? this.entries.filter(({ of }) => of.matches) : this.entries;
    this.body.replaceChildren();
    for (const entry of entries.slice(0, this.limit)) this.addRow(entry);
    this.moreButton.hidden = entries.length <= this.limit;
    this.moreButton.textContent = `Show more of ${entries.length.toLocaleString("en")} functions`;
  }

  focus() {
    if (this.body.rows.length) this.body.rows[0].focus();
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
