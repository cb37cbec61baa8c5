// Time as a grid, with columns across and their fractions down. Dragging selects a range of cells.
"use strict";
/* global prepareCanvas, themeValue */
/* exported HeatMap */

const AXIS_HEIGHT = 18, AXIS_WIDTH = 52, N_HEAT_LEVELS = 64, LABEL_SPACING = 90;

function heatRamp() {
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const gradient = context.createLinearGradient(0, 0, N_HEAT_LEVELS, 0);
  ["cold", "warm", "hot"].forEach((name, i) => gradient.addColorStop(i / 2, themeValue(name)));
  context.fillStyle = gradient;
  context.fillRect(0, 0, N_HEAT_LEVELS, 1);
  const { data } = context.getImageData(0, 0, N_HEAT_LEVELS, 1);
  return Array.from({ length: N_HEAT_LEVELS }, (_, i) => `rgb(${data.slice(4 * i, 4 * i + 3).join()})`);
}

class HeatMap {
  // onSelect(range, startsComparison) and onHover(cell, weight). The owner sets range and baseRange.
  constructor(canvas, profile, texts, { onSelect, onHover }) {
    Object.assign(this, { canvas, profile, texts, onSelect, onHover, anchor: 0, head: 0 });
    this.nColumns = Math.ceil(profile.nCells / profile.rows);
    this.backdrop = document.createElement("canvas");
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.anchor = this.cellAt(event);
      this.extend(this.anchor, event.shiftKey);
    });
    canvas.addEventListener("pointermove", (event) => {
      const cell = this.cellAt(event);
      onHover(cell, this.cells[cell]);
      if (canvas.hasPointerCapture(event.pointerId) && cell !== this.head) this.extend(cell);
    });
    canvas.addEventListener("pointerleave", () => onHover(null));
    canvas.addEventListener("keydown", (event) => this.handleKey(event));
    new ResizeObserver(() => this.paintCells()).observe(canvas);
  }

  show(cells) {
    this.cells = cells;
    this.paintCells();
  }

  extend(cell, startsComparison) {
    this.head = cell;
    this.onSelect({ first: Math.min(this.anchor, cell), last: Math.max(this.anchor, cell) }, startsComparison);
  }

  handleKey(event) {
    const { rows, nCells } = this.profile;
    const step = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -rows, ArrowRight: rows }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const cell = Math.min(Math.max(this.head + step, 0), nCells - 1);
    if (!event.shiftKey) this.anchor = cell;
    this.extend(cell);
    this.onHover(cell, this.cells[cell]);
  }

  // Edges fall on the screen's own pixels, so that cells meet without seams.
  xOf(column) {
    const x = AXIS_WIDTH + column * (this.canvas.clientWidth - AXIS_WIDTH) / this.nColumns;
    return Math.round(x * window.devicePixelRatio) / window.devicePixelRatio;
  }

  yOf(row) {
    return Math.round(row * (this.canvas.clientHeight - AXIS_HEIGHT) / this.profile.rows);
  }

  cellAt({ offsetX, offsetY }) {
    const { rows, nCells } = this.profile;
    const index = (share, n) => Math.min(Math.max(Math.floor(share * n), 0), n - 1);
    const column = index((offsetX - AXIS_WIDTH) / (this.xOf(this.nColumns) - AXIS_WIDTH), this.nColumns);
    return Math.min(column * rows + index(offsetY / this.yOf(rows), rows), nCells - 1);
  }

  // A range runs down one column and on into the next, so its outline is a staircase.
  outline({ first, last }) {
    const { rows } = this.profile, path = new Path2D();
    const [left, right] = [Math.floor(first / rows), Math.floor(last / rows)];
    const [top, bottom] = [first % rows, last % rows + 1];
    const corners = left === right ? [[left, top], [left + 1, top], [left + 1, bottom], [left, bottom]]
      : [[left, top], [left + 1, top], [left + 1, 0], [right + 1, 0], [right + 1, bottom], [right, bottom],
        [right, rows], [left, rows]];
    for (const [column, row] of corners) path.lineTo(this.xOf(column), this.yOf(row));
    path.closePath();
    return path;
  }

  paintAxes(context) {
    const { rows, cellNs } = this.profile, bottom = this.yOf(rows);
    context.font = "11px system-ui, sans-serif";
    context.fillStyle = themeValue("faint");
    const columnWidth = (this.xOf(this.nColumns) - AXIS_WIDTH) / this.nColumns;
    const every = [1, 2, 5, 10, 15, 30, 60, 120, 300].find((n) => n * columnWidth >= LABEL_SPACING) || 600;
    for (let column = 0; (this.nColumns - column) * columnWidth > LABEL_SPACING / 1.5; column += every) {
      context.fillRect(this.xOf(column), bottom, 1, 5);
      context.fillText(this.texts.axisTime(column * rows), this.xOf(column) + 4, bottom + 11);
    }
    context.textAlign = "right";
    context.fillText("+0", AXIS_WIDTH - 6, 6);
    context.fillText(`+${this.texts.duration(rows * cellNs)}`, AXIS_WIDTH - 6, bottom - 6);
  }

  // Where profd was off, nothing is painted. Where it was on and found nothing, the panel shows.
  paintCells() {
    const { clientWidth, clientHeight } = this.canvas, { rows, cellNs, spans } = this.profile;
    if (!clientWidth || !this.cells) return;
    const context = prepareCanvas(this.backdrop, clientWidth, clientHeight);
    context.fillStyle = themeValue("panel");
    for (const [from, to] of spans) {
      context.fill(this.outline({ first: Math.floor(from / cellNs), last: Math.ceil(to / cellNs) - 1 }));
    }

    // The scale ends short of the very hottest cells, or one spike would wash out the rest.
    const busy = this.cells.filter(Boolean).sort(), hottest = busy[Math.floor(busy.length * 0.995)];
    const ramp = heatRamp(), gap = this.xOf(1) - this.xOf(0) > 12 ? 1 : 0;
    this.cells.forEach((weight, cell) => {
      if (!weight) return;
      const column = Math.floor(cell / rows), x = this.xOf(column), y = this.yOf(cell % rows);
      context.fillStyle = ramp[Math.floor(Math.min(weight / hottest, 1) * (N_HEAT_LEVELS - 1))];
      context.fillRect(x, y, Math.max(this.xOf(column + 1) - x - gap, 1), this.yOf(cell % rows + 1) - y);
    });
    this.paintAxes(context);
    this.paint();
  }

  paint() {
    const { clientWidth, clientHeight } = this.canvas;
    if (!clientWidth) return;
    const context = prepareCanvas(this.canvas, clientWidth, clientHeight);
    const paintBackdrop = () => context.drawImage(this.backdrop, 0, 0, clientWidth, clientHeight);
    paintBackdrop();
    if (!this.range && !this.baseRange) return;
    context.fillStyle = `${themeValue("paper")}99`;
    context.fillRect(AXIS_WIDTH, 0, clientWidth, this.yOf(this.profile.rows));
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
