// Paints trees of frames on a canvas, and zooms and moves among them by mouse and keyboard.
"use strict";
/* global fitLabel, prepareCanvas, themeValue, toneColour, toneOfChange, toneOfFunction */
/* exported Graph */

const ROW = 19, MARGIN = 8, PADDING = 4, MIN_WIDTH = 0.5, FRAME_INK = "#15181d";

function lineage(frame) {
  const frames = [];
  for (; frame; frame = frame.parent) frames.push(frame);
  return frames.reverse();
}

// The frame of another tree that has the same callers, or as many of them as are there.
function counterpart(frame, root) {
  let found = root;
  for (const { of } of lineage(frame).slice(1)) {
    const child = found.children.find((candidate) => candidate.of === of);
    if (!child) break;
    found = child;
  }
  return found;
}

// The first tree hangs down from row 0. A second one grows up from the same root.
class Graph {
  constructor(pane, { onHover, onCursor, onZoom }) {
    Object.assign(this, { pane, onCursor, onZoom, trees: [], rows: new Map(), top: 0 });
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
      if (box) this.zoom(box.frame);
    });
    pane.addEventListener("keydown", (event) => this.handleKey(event));
    pane.addEventListener("scroll", () => this.paint());
    new ResizeObserver(() => this.layOut()).observe(pane);
  }

  // With keepsPlace, the trees are those of before with other costs.
  show(roots, keepsPlace) {
    this.trees = roots.map((root, i) => ({
      root, direction: i ? -1 : 1, zoomed: keepsPlace ? counterpart(this.trees[i].zoomed, root) : root,
    }));
    this.cursor = roots.length > 1 ? roots[0] : null;
    this.layOut();
    if (!keepsPlace) this.pane.scrollTop = -this.top * ROW - this.pane.clientHeight / 2;
    this.onZoom();
  }

  get isZoomed() {
    return this.trees.some((tree) => tree.zoomed !== tree.root);
  }

  treeOf(frame) {
    return this.trees.find((tree) => tree.root.walk === frame.walk);
  }

  zoom(frame) {
    for (const tree of frame.parent ? [this.treeOf(frame)] : this.trees) {
      tree.zoomed = frame.parent ? frame : tree.root;
    }
    const top = this.top, scroll = this.pane.scrollTop;
    this.layOut();
    this.pane.scrollTop = scroll + (top - this.top) * ROW;
    this.onZoom();
    this.moveCursor(this.boxes().find((box) => box.frame === frame));
  }

  boxes() {
    return Array.from(this.rows.values()).flat();
  }

  layOutTree({ zoomed, direction }, width) {
    const place = (frame, x, boxWidth, isAbove) => {
      const row = frame.depth * direction + 0; // not -0
      if (direction < 0 && !row) return;
      if (!this.rows.has(row)) this.rows.set(row, []);
      this.rows.get(row).push({ frame, x, width: boxWidth, row, isAbove });
    };
    for (const frame of lineage(zoomed.parent)) place(frame, MARGIN, width, true);
    const scale = width / zoomed.size, queue = [[zoomed, MARGIN]];
    for (const [frame, left] of queue) {
      place(frame, left, frame.size * scale);
      let x = left;
      for (const child of frame.children) {
        if (child.size * scale >= MIN_WIDTH) queue.push([child, x]);
        x += child.size * scale;
      }
    }
  }

  layOut() {
    this.rows = new Map();
    this.hovered = null;
    for (const tree of this.trees) if (tree.root.size) this.layOutTree(tree, this.pane.clientWidth - 2 * MARGIN);
    this.top = Array.from(this.rows.keys()).reduce((a, b) => Math.min(a, b), 0);
    this.canvas.parentNode.style.height = `${Math.max(this.rows.size * ROW + 2 * MARGIN, this.pane.clientHeight)}px`;
    this.paint();
  }

  yOf(row) {
    return MARGIN + (row - this.top) * ROW - this.pane.scrollTop;
  }

  rowAt(y) {
    return Math.floor((y - this.yOf(0)) / ROW);
  }

  boxAt({ offsetX, offsetY }) {
    return (this.rows.get(this.rowAt(offsetY)) || []).find((box) => offsetX >= box.x && offsetX < box.x + box.width);
  }

  highlight(box) {
    if ((box || null) === this.hovered) return;
    this.hovered = box || null;
    this.paint();
  }

  paintBox(context, { frame, x, width, row, isAbove }, style) {
    const { costs } = frame.walk, y = this.yOf(row);
    const tone = costs.isChange ? toneOfChange(costs.change(frame.total)) : toneOfFunction(frame.of);
    context.globalAlpha = style.opacity * (isAbove ? 0.7 : 1);
    context.fillStyle = toneColour(frame.of.matches ? "match" : tone);
    context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
    context.globalAlpha = 1;

    const room = width - 2 * PADDING, columns = Math.floor(room / style.column);
    if (columns >= 3) {
      context.fillStyle = FRAME_INK;
      context.fillText(fitLabel(frame.of, columns), x + PADDING, y + ROW / 2, room);
    }
    if (frame === this.cursor || (this.hovered && frame === this.hovered.frame)) {
      context.strokeStyle = frame === this.cursor ? style.accent : style.ink;
      context.lineWidth = frame === this.cursor ? 2 : 1;
      context.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW - 2);
    }
  }

  // Only the rows in sight are painted, since a stack may be thousands deep.
  paint() {
    const { clientWidth: width, clientHeight: height } = this.pane;
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    const context = prepareCanvas(this.canvas, width, height);
    context.font = `12px ${themeValue("mono")}`;
    const style = {
      column: context.measureText("m").width, opacity: Number(themeValue("frame-opacity")),
      accent: themeValue("accent"), ink: themeValue("ink"),
    };
    for (let row = this.rowAt(0), last = this.rowAt(height); row <= last; row++) {
      for (const box of this.rows.get(row) || []) this.paintBox(context, box, style);
    }
    if (this.rows.size) return;
    context.fillStyle = themeValue("faint");
    context.textAlign = "center";
    context.fillText("No samples in this range", width / 2, height / 3);
  }

  moveCursor(box) {
    if (!box) return;
    this.cursor = box.frame;
    const y = this.yOf(box.row), overhang = y + ROW + MARGIN - this.pane.clientHeight;
    this.pane.scrollTop += Math.min(y - MARGIN, 0) + Math.max(overhang, 0);
    this.paint();
    this.onCursor(box.frame);
  }

  // The widest box in the given row that touches this one.
  neighbour(box, row) {
    const touching = (this.rows.get(row) || []).filter(({ frame }) => frame === box.frame.parent ||
      frame.parent === box.frame || !row || !box.row);
    return touching.reduce((a, b) => (b.width > a.width ? b : a), touching[0]);
  }

  handleKey(event) {
    if (!this.rows.size || event.ctrlKey || event.metaKey || event.altKey) return;
    const box = this.boxes().find(({ frame }) => frame === this.cursor) || this.rows.get(0)[0];
    const row = this.rows.get(box.row), { zoomed } = this.treeOf(box.frame);
    const action = {
      ArrowLeft: () => this.moveCursor(row[row.indexOf(box) - 1]),
      ArrowRight: () => this.moveCursor(row[row.indexOf(box) + 1]),
      ArrowUp: () => this.moveCursor(this.neighbour(box, box.row - 1)),
      ArrowDown: () => this.moveCursor(this.neighbour(box, box.row + 1)),
      Enter: () => this.zoom(box.frame),
      Backspace: () => this.zoom(zoomed.parent || zoomed),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
