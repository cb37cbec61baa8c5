// Where each frame that is wide enough to draw lies: in rows of boxes, as shares of the width.
"use strict";
/* global lineage */
/* exported Layout */

// The first tree hangs down from row 0. A second one grows up from the same root.
class Layout {
  // Marks are the stretches that hold a match. Those with a row are within frames too narrow to draw.
  constructor(zoomedFrames, minWidth, matches) {
    Object.assign(this, { minWidth, matches, rows: new Map(), marks: [] });
    zoomedFrames.forEach((zoomed, i) => zoomed.size && this.addTree(zoomed, i ? -1 : 1));
    this.top = Array.from(this.rows.keys()).reduce((a, b) => Math.min(a, b), 0);
  }

  addBox(frame, direction, place) {
    const row = frame.depth * direction + 0; // not -0
    if (direction < 0 && !row) return;
    if (!this.rows.has(row)) this.rows.set(row, []);
    this.rows.get(row).push({ frame, row, ...place });
  }

  addTree(zoomed, direction) {
    for (const frame of lineage(zoomed.parent)) this.addBox(frame, direction, { x: 0, width: 1, isAbove: true });
    const queue = [[zoomed, 0, 1]];
    for (const [frame, left, width] of queue) {
      this.addBox(frame, direction, { x: left, width });
      if (frame.of.matches) this.marks.push({ x: left, width });
      // Recursion puts a sample in several children, which then have to shrink.
      const scale = width / Math.max(frame.size, frame.children.reduce((sum, { size }) => sum + size, 0));
      let x = left;
      for (const child of frame.children) {
        if (child.size * scale >= this.minWidth) queue.push([child, x, child.size * scale]);
        else if (this.matches.lieIn(child)) this.marks.push({ x, width: 0, row: child.depth * direction });
        x += child.size * scale;
      }
    }
  }

  row(row) {
    return this.rows.get(row) || [];
  }

  boxOf(frame) {
    return frame && [...this.row(frame.depth), ...this.row(-frame.depth)].find((box) => box.frame === frame);
  }

  // The widest box in the given row that touches this one.
  neighbour(box, row) {
    const touching = this.row(row).filter(({ frame }) => frame === box.frame.parent || frame.parent === box.frame ||
      !row || !box.row);
    return touching.reduce((a, b) => (b.width > a.width ? b : a), touching[0]);
  }
}
