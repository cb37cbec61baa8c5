// The axis of time that the heat map, the charts and the findings share. Only columns in which
// something was sampled get room, and a narrow break stands for each gap.
"use strict";
/* exported Axis, AXIS_LEFT, AXIS_RIGHT */

const AXIS_LEFT = 88, AXIS_RIGHT = 96, BREAK_WIDTH = 10, MAX_SHARE_OF_BREAKS = 0.2;
const TICK_STEPS_NS = [[1e9, 1, 2, 5, 10, 15, 30], [60e9, 1, 2, 5, 10, 15, 30], [3600e9, 1, 2, 3, 6, 12],
  [86400e9, 1, 2, 7, 14, 28, 91]].flatMap(([unit, ...counts]) => counts.map((count) => count * unit));
const TICK_CHARACTER = 7, TICK_PADDING = 16;

// A "slot" counts the columns that are shown, and a "place" their cells.
class Axis {
  constructor(clock, spans, cells) {
    const { rows, cellNs } = clock, columns = new Set();
    Object.assign(this, { clock, rows, columnNs: rows * cellNs });
    for (const [from, to] of spans) {
      for (let column = Math.floor(from / this.columnNs); column * this.columnNs < to; column++) columns.add(column);
    }
    for (let i = 0; i < cells.length; i++) if (!i || cells[i] !== cells[i - 1]) columns.add(Math.floor(cells[i] / rows));
    this.columns = Array.from(columns).sort((a, b) => a - b);
    this.slots = new Map(this.columns.map((column, slot) => [column, slot]));
    this.nPlaces = this.columns.length * rows;
    this.resize(0);
  }

  followsBreak(slot) {
    return slot > 0 && this.columns[slot] > this.columns[slot - 1] + 1;
  }

  // Edges fall on the screen's own pixels, so that cells meet without seams.
  resize(width) {
    const room = Math.max(width - AXIS_LEFT - AXIS_RIGHT, 1), ratio = window.devicePixelRatio;
    const nBreaks = this.columns.filter((_, slot) => this.followsBreak(slot)).length;
    const breakWidth = nBreaks && Math.min(BREAK_WIDTH, MAX_SHARE_OF_BREAKS * room / nBreaks);
    this.columnWidth = (room - nBreaks * breakWidth) / this.columns.length;
    let x = AXIS_LEFT;
    this.edges = this.columns.map((_, slot) => {
      const left = x + (this.followsBreak(slot) ? breakWidth : 0);
      x = left + this.columnWidth;
      return [left, x].map((edge) => Math.round(edge * ratio) / ratio);
    });
  }

  // The first slot for which a test holds, or the last.
  findSlot(isReached) {
    let low = 0, high = this.columns.length - 1;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (isReached(middle)) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  slotAt(x) {
    return this.findSlot((slot) => x < this.edges[slot][1]);
  }

  cellOf(place) {
    return this.columns[Math.floor(place / this.rows)] * this.rows + place % this.rows;
  }

  // For a cell in a gap, the place that follows the gap.
  placeOf(cell) {
    const column = Math.floor(cell / this.rows), slot = this.findSlot((slot) => this.columns[slot] >= column);
    return slot * this.rows + Math.min(Math.max(cell - this.columns[slot] * this.rows, 0), this.rows);
  }

  xOf(offsetNs) {
    const column = offsetNs / this.columnNs, slot = this.findSlot((slot) => this.columns[slot] + 1 > column);
    const [left, right] = this.edges[slot];
    return left + (right - left) * Math.min(Math.max(column - this.columns[slot], 0), 1);
  }

  offsetAt(x) {
    const slot = this.slotAt(x), [left, right] = this.edges[slot];
    return (this.columns[slot] + Math.min(Math.max((x - left) / (right - left || 1), 0), 0.999)) * this.columnNs;
  }

  // Each is at the start of a column, and tells its exact time. One after a gap goes before others.
  ticks() {
    const { clock, columnNs } = this, momentOf = (slot) => clock.edge(this.columns[slot] * this.rows);
    const textOf = (slot) => clock.text(momentOf(slot), { hasSeconds: columnNs < 60e9 });
    const room = textOf(0).length * TICK_CHARACTER + TICK_PADDING, ticks = [];
    const every = TICK_STEPS_NS.map((ns) => ns / columnNs).find((n) => Number.isInteger(n) && n * this.columnWidth >= room) || 1;
    const isRound = (slot) => Math.floor(clock.localSeconds(momentOf(slot)) * 1e9 / columnNs + 0.5) % every === 0;
    for (const isWanted of [(slot) => !slot || this.followsBreak(slot), isRound]) {
      this.edges.forEach(([x], slot) => {
        if (isWanted(slot) && ticks.every((tick) => Math.abs(tick.x - x) >= room)) ticks.push({ x, text: textOf(slot) });
      });
    }
    return ticks.sort((a, b) => a.x - b.x);
  }
}
