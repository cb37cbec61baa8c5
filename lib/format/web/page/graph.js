// Paints trees of frames on a canvas, and moves among them by mouse and keyboard.
"use strict";
/* global Layout, fitLabel, followPath, pathOf, prepareCanvas, themeValue, toneColour, toneOfChange, toneOfFunction */
/* exported Graph */

const ROW = 19, MARGIN = 8, PADDING = 4, MIN_WIDTH = 0.5, MARK_WIDTH = 2, MARK_HEIGHT = 5, FRAME_INK = "#15181d";
// A frame is brought into view with as many of its callers as leave it this share of the width.
const REVEALED_SHARE = 0.04;

class Graph {
  // onZoom(frame) is to end in another show().
  constructor(pane, { onHover, onCursor, onZoom }) {
    Object.assign(this, { pane, onCursor, onZoom, roots: [], zoomed: [], layout: new Layout([]) });
    this.canvas = pane.querySelector("canvas");
    this.canvas.addEventListener("mousemove", (event) => {
      const box = this.boxAt(event);
      this.canvas.style.cursor = box ? "pointer" : "";
      onHover(box && box.frame, event);
      this.highlight(box);
    });
    this.canvas.addEventListener("mouseleave", () => {
      onHover(null);
      this.highlight(null);
    });
    this.canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      if (box) this.zoom(box.frame, box.frame);
    });
    pane.addEventListener("keydown", (event) => this.handleKey(event));
    pane.addEventListener("scroll", () => this.paint());
    new ResizeObserver(() => this.layOut()).observe(pane);
  }

  // Trees of the same subject as before keep the place and the cursor. The text is for no samples.
  show({ subject, roots, zoomed, matches, emptyText }) {
    const isSame = subject === this.subject, { top } = this.layout, scroll = this.pane.scrollTop;
    const cursorRoot = isSame && this.cursor && roots[this.treeOf(this.cursor)];
    const place = cursorRoot && followPath(cursorRoot, pathOf(this.cursor));
    this.cursor = place && !place.isShort ? place.frame : roots.length > 1 ? roots[0] : null;
    Object.assign(this, { subject, roots, zoomed, matches, emptyText });
    this.layOut();
    this.pane.scrollTop = isSame ? scroll + (top - this.layout.top) * ROW : -this.layout.top * ROW - this.pane.clientHeight / 2;
    if (this.pane.scrollTop !== this.scrollTop) this.paint();
  }

  treeOf(frame) {
    return this.roots.findIndex((root) => root.walk === frame.walk);
  }

  zoom(frame, cursor) {
    this.onZoom(frame);
    this.moveCursor(this.layout.boxOf(cursor));
  }

  reveal(frame) {
    const box = this.layout.boxOf(frame);
    if (box && !box.isAbove && box.width >= REVEALED_SHARE) return this.moveCursor(box);
    let caller = frame;
    while (caller.parent && caller.parent.size * REVEALED_SHARE <= frame.size) caller = caller.parent;
    this.zoom(caller, frame);
  }

  layOut() {
    this.width = Math.max(this.pane.clientWidth - 2 * MARGIN, 1);
    this.layout = new Layout(this.zoomed, MIN_WIDTH / this.width, this.matches);
    this.hovered = null;
    this.canvas.parentNode.style.height = `${Math.max(this.layout.rows.size * ROW + 2 * MARGIN, this.pane.clientHeight)}px`;
    this.paint();
  }

  yOf(row) {
    return MARGIN + (row - this.layout.top) * ROW - this.scrollTop;
  }

  rowAt(y) {
    return Math.floor((y - this.yOf(0)) / ROW);
  }

  boxAt({ offsetX, offsetY }) {
    const x = (offsetX - MARGIN) / this.width;
    return this.layout.row(this.rowAt(offsetY)).find((box) => x >= box.x && x < box.x + box.width);
  }

  highlight(box) {
    if ((box || null) === this.hovered) return;
    this.hovered = box || null;
    this.paint();
  }

  paintBox(context, box, style) {
    const { frame, isAbove } = box, { costs } = frame.walk;
    const x = MARGIN + box.x * this.width, width = box.width * this.width, y = this.yOf(box.row);
    const tone = costs.isChange ? toneOfChange(costs.change(frame.total)) : toneOfFunction(frame.of);
    context.globalAlpha = style.opacity * (isAbove ? 0.8 : 1);
    context.fillStyle = toneColour(frame.of.matches ? "match" : tone);
    context.fillRect(x, y, width > 3 ? width - 1 : Math.max(width, frame.of.matches ? MARK_WIDTH : 0), ROW - 1);
    context.globalAlpha = 1;

    const room = width - 2 * PADDING, columns = Math.floor(room / style.column);
    if (columns < 3) return;
    frame.of.forLabel = frame.of.forLabel || { name: frame.of.label, kind: frame.of.kind };
    context.fillStyle = FRAME_INK;
    context.fillText(fitLabel(frame.of.forLabel, columns), x + PADDING, y + ROW / 2, room);
  }

  // Each line lies within the one before.
  paintOutline(context, box, colours, lineWidth) {
    const x = MARGIN + box.x * this.width, width = Math.max(box.width * this.width - 1, 2 * lineWidth);
    colours.forEach((strokeStyle, i) => {
      const inset = (i + 1.5 - colours.length) * lineWidth;
      Object.assign(context, { strokeStyle, lineWidth });
      context.strokeRect(Math.round(x) + inset, this.yOf(box.row) + inset, Math.round(width) - 2 * inset, ROW - 1 - 2 * inset);
    });
  }

  // The strip at the top stays while the graph scrolls, and so tells of matches that are out of sight.
  paintMarks(context) {
    if (!this.layout.marks.length) return;
    context.fillStyle = themeValue("paper");
    context.fillRect(0, 0, this.pane.clientWidth, MARGIN - 1);
    context.fillStyle = themeValue("mark");
    for (const { x, width, row } of this.layout.marks) {
      const left = MARGIN + Math.floor(x * this.width);
      context.fillRect(left, 1, Math.max(width * this.width, MARK_WIDTH), MARK_HEIGHT);
      if (row !== undefined) context.fillRect(left, this.yOf(row), MARK_WIDTH, ROW - 1);
    }
  }

  // Only the rows in sight are painted, since a stack may be thousands deep.
  paint() {
    const { clientWidth: width, clientHeight: height, scrollTop } = this.pane;
    this.scrollTop = scrollTop;
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    const context = prepareCanvas(this.canvas, width, height), cursor = this.layout.boxOf(this.cursor);
    context.font = `12px ${themeValue("mono")}`;
    const style = { column: context.measureText("m").width, opacity: Number(themeValue("frame-opacity")) };
    for (let row = this.rowAt(0), last = this.rowAt(height); row <= last; row++) {
      for (const box of this.layout.row(row)) this.paintBox(context, box, style);
    }
    this.paintMarks(context);
    if (this.hovered) this.paintOutline(context, this.hovered, [themeValue("ink")], 1);
    // No one colour stands out from every frame and both papers.
    if (cursor) this.paintOutline(context, cursor, ["#ffffff", "#000000"], 2);
    Object.assign(this.pane.querySelector("p"), { textContent: this.emptyText, hidden: this.layout.rows.size > 0 });
  }

  moveCursor(box) {
    if (!box) return;
    this.cursor = box.frame;
    const y = this.yOf(box.row), overhang = y + ROW + MARGIN - this.pane.clientHeight;
    this.pane.scrollTop += Math.min(y - MARGIN, 0) + Math.max(overhang, 0);
    this.paint();
    this.onCursor(box.frame);
  }

  handleKey(event) {
    const { layout } = this;
    if (!layout.rows.size || event.ctrlKey || event.metaKey || event.altKey) return;
    const box = layout.boxOf(this.cursor) || layout.row(0)[0], row = layout.row(box.row);
    const zoomed = this.zoomed[this.treeOf(box.frame)], wider = zoomed.parent || zoomed;
    const action = {
      ArrowLeft: () => this.moveCursor(row[row.indexOf(box) - 1]),
      ArrowRight: () => this.moveCursor(row[row.indexOf(box) + 1]),
      ArrowUp: () => this.moveCursor(layout.neighbour(box, box.row - 1)),
      ArrowDown: () => this.moveCursor(layout.neighbour(box, box.row + 1)),
      Enter: () => this.zoom(box.frame, box.frame),
      Backspace: () => this.zoom(wider, wider),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
