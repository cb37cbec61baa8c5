// Time as a grid, with columns across and their fractions down. Dragging selects a range of cells.
"use strict";
/* global AXIS_LEFT, AXIS_RIGHT, duration, prepareCanvas, themeValue */
/* exported HeatMap */

const N_HEAT_LEVELS = 64, KEY_GAP = 8, KEY_WIDTH = 8;

function heatGradient(context, ...ends) {
  const gradient = context.createLinearGradient(...ends);
  ["cold", "warm", "hot"].forEach((name, i) => gradient.addColorStop(i / 2, themeValue(name)));
  return gradient;
}

function heatRamp() {
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  context.fillStyle = heatGradient(context, 0, 0, N_HEAT_LEVELS, 0);
  context.fillRect(0, 0, N_HEAT_LEVELS, 1);
  const { data } = context.getImageData(0, 0, N_HEAT_LEVELS, 1);
  return Array.from({ length: N_HEAT_LEVELS }, (_, i) => `rgb(${data.slice(4 * i, 4 * i + 3).join()})`);
}

class HeatMap {
  // onSelect(range, { comparing, gesture }), and onHover(cell, weight) with null for none.
  constructor(canvas, key, { onSelect, onHover }) {
    // The keys select from the anchor up to the head, which are edges of cells.
    Object.assign(this, { canvas, key, onSelect, onHover, anchor: 0, head: 0, nDrags: 0 });
    this.backdrop = document.createElement("canvas");
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.nDrags++;
      this.pressed = this.placeAt(event);
      this.drag(event, event.shiftKey);
    });
    canvas.addEventListener("pointermove", (event) => {
      this.hover(this.placeAt(event));
      if (canvas.hasPointerCapture(event.pointerId)) this.drag(event, false);
    });
    canvas.addEventListener("pointerleave", () => onHover(null));
    canvas.addEventListener("keydown", (event) => this.handleKey(event));
  }

  // Of all the samples, or of those that end in a flagged node. Blurred, a column has one colour.
  showSamples(axis, texts, { cells, nodes, weights }, isFlagged, isBlurred) {
    Object.assign(this, { axis, texts, weights: new Float64Array(axis.nPlaces) });
    for (let i = 0, place = 0; i < cells.length; i++) {
      if (!i || cells[i] !== cells[i - 1]) place = axis.placeOf(cells[i]);
      if (!isFlagged || isFlagged[nodes[i]]) this.weights[place] += weights[i];
    }
    for (let top = 0; isBlurred && top < axis.nPlaces; top += axis.rows) {
      const column = this.weights.subarray(top, top + axis.rows);
      column.fill(column.reduce((a, b) => a + b) / axis.rows);
    }
  }

  showRanges(range, baseRange) {
    Object.assign(this, { range, baseRange });
    const [from, to] = this.placesOf(range || baseRange || { first: 0, last: -1 });
    // After begins where Before ends.
    if (!range && baseRange) this.anchor = this.head = to;
    else if (range && Math.min(this.anchor, this.head) !== from) [this.anchor, this.head] = [from, to];
    this.paint();
  }

  placesOf({ first, last }) {
    return [this.axis.placeOf(first), this.axis.placeOf(last + 1)];
  }

  hover(place) {
    this.onHover(this.axis.cellOf(place), this.weights[place]);
  }

  // At least one cell, and none outside the page's range.
  select(options) {
    const { axis } = this, { firstCell, lastCell } = axis.clock;
    const from = Math.min(this.anchor, this.head, axis.nPlaces - 1), to = Math.max(this.anchor, this.head, from + 1);
    const [first, last] = [from, to - 1].map((place) => Math.min(Math.max(axis.cellOf(place), firstCell), lastCell));
    this.onSelect({ first, last }, options);
  }

  drag(event, comparing) {
    const place = this.placeAt(event);
    [this.anchor, this.head] = place < this.pressed ? [this.pressed + 1, place] : [this.pressed, place + 1];
    this.select({ comparing, gesture: `drag ${this.nDrags}` });
  }

  handleKey(event) {
    const { rows, nPlaces } = this.axis;
    const step = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -rows, ArrowRight: rows }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    // Going back from the end of Before would take in all of it.
    const isNew = !this.range && this.baseRange;
    if (isNew && step < 0) this.anchor = this.head = this.placesOf(this.baseRange)[0];
    this.head = Math.min(Math.max(this.head + step, 0), nPlaces);
    if (!event.shiftKey) this.anchor = this.head = Math.min(this.head, nPlaces - 1);
    this.select({ gesture: "keys" });
    this.hover(Math.min(this.head, nPlaces - 1));
  }

  yOf(row) {
    return Math.round(row * this.height / this.axis.rows);
  }

  placeAt({ offsetX, offsetY }) {
    const { rows } = this.axis;
    return this.axis.slotAt(offsetX) * rows + Math.min(Math.max(Math.floor(offsetY / this.height * rows), 0), rows - 1);
  }

  // A range runs down one column and on into the next, so its outline is a staircase.
  outline(range) {
    const { rows, edges } = this.axis, path = new Path2D(), [from, to] = this.placesOf(range);
    if (from >= to) return path;
    const [first, last] = [edges[Math.floor(from / rows)], edges[Math.floor((to - 1) / rows)]];
    const [top, bottom] = [from % rows, (to - 1) % rows + 1];
    const corners = first === last ? [[first[0], top], [first[1], top], [first[1], bottom], [first[0], bottom]]
      : [[first[0], top], [first[1], top], [first[1], 0], [last[1], 0], [last[1], bottom], [last[0], bottom],
        [last[0], rows], [first[0], rows]];
    for (const [x, row] of corners) path.lineTo(x, this.yOf(row));
    path.closePath();
    return path;
  }

  paintMargins(context, hottest) {
    const { axis, texts, height } = this, { cellNs } = axis.clock;
    context.fillStyle = heatGradient(context, 0, height, 0, 0);
    context.fillRect(this.width - AXIS_RIGHT + KEY_GAP, 0, KEY_WIDTH, height);
    this.key.firstElementChild.textContent = texts.rate(hottest / cellNs * (texts.isTime ? 1 : 1e9));
    Object.assign(context, { font: "11px system-ui, sans-serif", fillStyle: themeValue("faint"), textAlign: "right" });
    context.fillText("+0", AXIS_LEFT - 6, 6);
    context.fillText(`+${duration(axis.columnNs)}`, AXIS_LEFT - 6, height - 6);
    Object.assign(context, { strokeStyle: themeValue("faint") }).setLineDash([2, 3]);
    context.beginPath();
    axis.edges.forEach(([left], slot) => {
      if (!axis.followsBreak(slot)) return;
      const x = Math.floor((left + axis.edges[slot - 1][1]) / 2) + 0.5;
      context.moveTo(x, 0);
      context.lineTo(x, height);
    });
    context.stroke();
  }

  // Where profd was off, nothing is painted. Where it was on and found nothing, the panel shows.
  paintCells() {
    const { clientWidth: width, clientHeight: height } = this.canvas, { rows, edges, clock: { cellNs } } = this.axis;
    Object.assign(this, { width, height });
    if (!width) return;
    const context = prepareCanvas(this.backdrop, width, height);
    context.fillStyle = themeValue("panel");
    for (const [from, to] of this.texts.spans) {
      context.fill(this.outline({ first: Math.floor(from / cellNs), last: Math.ceil(to / cellNs) - 1 }));
    }

    // The scale ends short of the very hottest cells, or one spike would wash out the rest.
    const busy = this.weights.filter(Boolean).sort(), hottest = busy[Math.floor(busy.length * 0.995)] || 0;
    const ramp = heatRamp(), gap = this.axis.columnWidth > 12 ? 1 : 0;
    this.weights.forEach((weight, place) => {
      if (!weight) return;
      const [left, right] = edges[Math.floor(place / rows)], y = this.yOf(place % rows);
      context.fillStyle = ramp[Math.floor(Math.min(weight / hottest, 1) * (N_HEAT_LEVELS - 1))];
      context.fillRect(left, y, Math.max(right - left - gap, 1), this.yOf(place % rows + 1) - y);
    });
    this.paintMargins(context, hottest);
    this.paint();
  }

  paint() {
    const { width, height } = this;
    if (!width) return;
    const context = prepareCanvas(this.canvas, width, height);
    const paintBackdrop = () => context.drawImage(this.backdrop, 0, 0, width, height);
    paintBackdrop();
    if (!this.range && !this.baseRange) return;
    context.fillStyle = `${themeValue("paper")}99`;
    context.fillRect(AXIS_LEFT, 0, width - AXIS_LEFT - AXIS_RIGHT, height);
    for (const [range, colour] of [[this.baseRange, "base"], [this.range, "accent"]]) {
      if (!range) continue;
      context.save();
      context.clip(this.outline(range));
      paintBackdrop();
      Object.assign(context, { strokeStyle: themeValue(colour), lineWidth: 4 });
      context.stroke(this.outline(range));
      context.restore();
    }
  }
}
