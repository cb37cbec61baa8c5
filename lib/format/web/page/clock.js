// The page's time. A range is its first and last cell, an offset is in nanoseconds from the first
// cell, and a moment is a BigInt of nanoseconds since 1970.
"use strict";
/* exported Clock, overlapNs, momentText, parseMoment */

const SECOND = 1000000000n, DAY_NS = 86400e9;

// How much of a stretch of time lies within some spans.
function overlapNs(spans, from, to) {
  return spans.reduce((sum, [start, end]) => sum + Math.max(Math.min(end, to) - Math.max(start, from), 0), 0);
}

function fractionText(moment, minDigits) {
  const digits = String(moment % SECOND).padStart(9, "0").replace(/0+$/, "").padEnd(minDigits, "0");
  return digits && `.${digits}`;
}

// As seconds since 1970.
function momentText(moment) {
  return `${moment / SECOND}${fractionText(moment, 0)}`;
}

function parseMoment(text) {
  const [, seconds, fraction = ""] = /^(\d{1,12})(?:\.(\d{1,9}))?$/.exec(text) || [];
  return seconds ? BigInt(seconds + fraction.padEnd(9, "0")) : null;
}

class Clock {
  constructor({ origin, start, end, cellNs, rows, zones }) {
    Object.assign(this, { origin: BigInt(origin), start: BigInt(start), end: BigInt(end), cellNs, rows, zones });
    [this.firstCell, this.lastCell] = [this.start, this.end - 1n].map((moment) => this.cellAt(moment));
    this.hasDays = Number(this.end - this.start) > DAY_NS;
  }

  cellAt(moment) {
    return Number((moment - this.origin) / BigInt(this.cellNs));
  }

  edge(cell) {
    return this.origin + BigInt(cell) * BigInt(this.cellNs);
  }

  // The moments at which a range begins and ends, within the page's own. With none, they are those.
  moments(range) {
    if (!range) return [this.start, this.end];
    const [from, to] = [this.edge(range.first), this.edge(range.last + 1)];
    return [from > this.start ? from : this.start, to < this.end ? to : this.end];
  }

  // The cells that a stretch of time touches, or null.
  range(from, to) {
    const first = Math.max(this.cellAt(from), this.firstCell), last = Math.min(this.cellAt(to - 1n), this.lastCell);
    return from < to && to > this.start && first <= last ? { first, last } : null;
  }

  // On the clock of the caption, which may not be the reader's.
  localSeconds(moment) {
    const seconds = Number(moment / SECOND);
    return seconds + this.zones.reduce((offset, [from, next]) => (from <= seconds ? next : offset), this.zones[0][1]);
  }

  // Never rounded, so that profctl takes it for the same moment.
  text(moment, { hasDay = this.hasDays, minDigits = 0, hasSeconds = true } = {}) {
    const iso = new Date(1000 * this.localSeconds(moment)).toISOString().replace("T", " ");
    const seconds = iso.slice(16, 19) + fractionText(moment, minDigits);
    return iso.slice(hasDay ? 5 : 11, 16) + (hasSeconds || seconds !== ":00" ? seconds : "");
  }
}
