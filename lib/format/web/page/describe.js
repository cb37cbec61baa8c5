// Times, costs and frames in words.
"use strict";
/* global overlapNs, percent, unitTexts */
/* exported Texts, rangeText, duration */

const duration = unitTexts("wait-ns").weightText;
const RATE_UNITS = {
  "cpu-ns": "cores", "wait-ns": "threads", "held-bytes": "bytes", bytes: "bytes a second", count: "events a second",
};
const MILLISECOND = 1000000n;

function rangeText(clock, range) {
  const [from, to] = clock.moments(range), style = { minDigits: clock.cellNs < 1e9 ? 2 : 0 };
  // Nothing lies beyond the page's own ends, so those may be rounded outwards.
  const start = from === clock.start ? from - from % MILLISECOND : from;
  const end = to === clock.end ? to + (MILLISECOND - to % MILLISECOND) % MILLISECOND : to;
  return `${clock.text(start, style)} to ${clock.text(end, style)} (${duration(Number(to - from))})`;
}

function samplesText(count) {
  return `${count.toLocaleString("en")} sample${count === 1 ? "" : "s"}`;
}

// For a view or a chart: anything with a unit, and the spans in which it was sampled.
class Texts {
  constructor({ unit, spans, byShare }) {
    const { isTime, weightText, rateText } = unitTexts(unit);
    Object.assign(this, { unit, spans, byShare, isTime, weight: weightText, rate: byShare ? percent : rateText });
    this.rateUnit = byShare ? "shares of each side" : RATE_UNITS[unit];
  }

  // NaN where nothing was sampled.
  rateIn(weight, from, to) {
    const ns = overlapNs(this.spans, from, to);
    return !ns ? NaN : this.unit === "held-bytes" ? weight : weight / ns * (this.isTime ? 1 : 1e9);
  }

  difference({ before, after }) {
    return `${after < before ? "-" : "+"}${this.rate(Math.abs(after - before))}`;
  }

  change(change) {
    return `${this.difference(change)}${change.isNoise ? ", within sampling noise" : ""}\n` +
      `Before: ${this.rate(change.before)}. After: ${this.rate(change.after)}.`;
  }

  // Of all that is selected. The whole is the weight of the view.
  totals(costs, whole) {
    const sums = costs.sum("total", [0]), [{ weight, count }] = sums, [{ ns, rateOfOne }] = costs.sides;
    if (this.byShare) return "Shares are compared, since a file has no times";
    if (costs.isChange) {
      const isOff = costs.sides.some((side) => !side.ns);
      return isOff ? "Nothing was sampled in one of the ranges" : this.change(costs.change(sums)).replace("\n", ". ");
    }
    return [`${this.weight(weight)} in ${samplesText(count)}`,
      this.unit === "held-bytes" ? "held at the end" : ns && this.rate(weight * rateOfOne),
      weight < whole && `${percent(weight / whole)} of the page`].filter(Boolean).join(", ");
  }

  // The lines that follow a frame's name.
  frame(frame) {
    const { costs, chosen } = frame.walk, { kind, file } = frame.of;
    const origin = [["native", "group"].includes(kind) ? "" : kind, frame.of.id && file].filter(Boolean).join(", ");
    if (costs.isChange) return { origin, figures: this.change(costs.change(frame.total)).split("\n") };
    const [{ weight, count }] = frame.total, { self } = frame;
    let root = frame;
    while (chosen && root.parent) root = root.parent;
    return {
      origin,
      figures: [`Total: ${this.weight(weight)}, ${percent(weight && weight / costs.sizes.total[0])} of all, ${samplesText(count)}`,
        self && `Self: ${this.weight(self[0].weight)}`,
        root !== frame && `${percent(frame.size / root.size)} of the function's total`].filter(Boolean),
    };
  }
}
