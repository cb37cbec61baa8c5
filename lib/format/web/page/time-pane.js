// Everything on the axis of time: the chosen ranges, the heat map, the charts and explain's findings.
"use strict";
/* global Axis, Charts, HeatMap, XHTML, add, byId, rangeText, showText */
/* exported TimePane */

class TimePane {
  // onSelect is the heat map's, and onFinding(finding) hears of a click on one.
  constructor(about, clock, { onSelect, onFinding }) {
    Object.assign(this, { about, clock });
    this.heatMap = new HeatMap(byId("heat-map"), byId("heat-key"), {
      onSelect, onHover: (cell, weight) => showText("cell", cell !== null && this.cellText(cell, weight)),
    });
    this.charts = new Charts(byId("charts"), about.charts, (text) => showText("cell", text));
    this.pins = about.findings.map((finding, i) => {
      const title = `${finding.text}\n${finding.command}`, number = String(i + 1);
      const line = add(byId("findings"), XHTML, "button", { title }, finding.text);
      line.prepend(add(line, XHTML, "b", { class: "pin" }, number));
      const pin = add(byId("pins"), XHTML, "button", { class: "pin", title, tabindex: -1 }, number);
      for (const button of [line, pin]) button.addEventListener("click", () => onFinding(finding));
      return pin;
    });
    new ResizeObserver(() => this.paint()).observe(byId("heat-map"));
  }

  cellText(cell, weight) {
    const { clock, texts } = this, rate = texts.rateIn(weight, cell * clock.cellNs, (cell + 1) * clock.cellNs);
    return `${clock.text(clock.edge(cell), { minDigits: clock.cellNs < 1e9 ? 2 : 0 })}: ${
      Number.isNaN(rate) ? "not sampled" : texts.rate(rate)}`;
  }

  // A level is a snapshot of the end, and has no history to draw.
  showSamples({ view, main }, texts, matches) {
    byId("time").hidden = !this.about.hasTimes || view.unit === "held-bytes";
    if (byId("time").hidden) return;
    view.axis = view.axis || new Axis(this.clock, this.about.spans, view.sides[0].cells);
    Object.assign(this, { axis: view.axis, texts });
    // A look stands for about a second of waiting, and not for the moment at which it was taken.
    this.heatMap.showSamples(this.axis, texts, main, matches.above, view.isCoarse && this.clock.cellNs < 1e9);
    this.paint();
  }

  showRanges(range, baseRange) {
    Object.assign(this, { range, baseRange });
    if (byId("time").hidden) return;
    showText("base-range", baseRange && `Before: ${rangeText(this.clock, baseRange)}`);
    showText("range", range && `${baseRange ? "After: " : ""}${rangeText(this.clock, range)}`);
    byId("compare").hidden = !range || Boolean(baseRange);
    byId("clear").hidden = !range && !baseRange;
    const hints = baseRange ? ["Now drag over the range to compare it with.", ""]
      : ["Drag to select a range of time.", "Shift and drag to compare it with another."];
    showText("time-hint", hints[range ? 1 : 0]);
    this.heatMap.showRanges(range, baseRange);
    this.charts.paint(this.axis, range, baseRange);
  }

  paint() {
    const { axis } = this;
    if (byId("time").hidden) return;
    axis.resize(byId("heat-map").clientWidth);
    this.heatMap.paintCells();
    this.charts.paint(axis, this.range, this.baseRange);
    byId("ticks").replaceChildren();
    for (const { x, text } of axis.ticks()) add(byId("ticks"), XHTML, "span", {}, text).style.left = `${x}px`;
    this.pins.forEach((pin, i) => { pin.style.left = `${axis.xOf(this.about.findings[i].onsetNs)}px`; });
  }
}
