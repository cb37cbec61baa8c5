// What a reader of the page can do and see.
"use strict";

const { Browser } = require("./browser");

const SHIFT = 8;
// In pixels, as in graph.js and heat-map.js.
const ROW = 19, MARGIN = 8, AXIS_WIDTH = 52, AXIS_HEIGHT = 18;

class PageBrowser extends Browser {
  async open(file) {
    await super.open(file);
    while (await this.text("title") === "Loading…");
    await this.settle();
  }

  settle() {
    return this.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  }

  // A point of the graph, at a share of its width.
  async point(share, row) {
    const { x, y, width } = await this.box("#graph canvas");
    return { x: x + MARGIN + share * (width - 2 * MARGIN), y: y + MARGIN + row * ROW + 1, width: 0, height: 2 };
  }

  async tooltip(share, row) {
    await this.mouse(await this.point(share, row), "mouseMoved");
    return this.text("tooltip");
  }

  async colour(share, row) {
    return this.evaluate(({ x, y }) => {
      const canvas = document.querySelector("#graph canvas"), { left, top } = canvas.getBoundingClientRect();
      return Array.from(canvas.getContext("2d").getImageData(x - left, y + 1 - top, 1, 1).data.slice(0, 3));
    }, await this.point(share, row));
  }

  // From the top of one column of the heat map to the foot of another.
  async drag(first, last, nColumns, withShift) {
    const { x, y, width, height } = await this.box("#heat-map");
    const at = (column, down) => ({ x: x + AXIS_WIDTH + (column + 0.5) * (width - AXIS_WIDTH) / nColumns, y: y + down });
    const end = at(last, height - AXIS_HEIGHT + 2);
    for (const [type, point] of [["mousePressed", at(first, 0.5)], ["mouseMoved", end], ["mouseReleased", end]]) {
      await this.call("Input.dispatchMouseEvent",
        { type, ...point, button: "left", buttons: 1, clickCount: 1, modifiers: withShift ? SHIFT : 0 });
    }
    await this.settle();
  }

  // Presses keys, and gives the line that tells of the frame at the cursor.
  async keys(...keys) {
    for (const key of keys) await this.press(key.replace("Shift+", ""), key.startsWith("Shift+") ? SHIFT : 0);
    await this.settle();
    return this.text("status");
  }

  rows() {
    return this.evaluate(() => Array.from(document.querySelectorAll("tbody tr"),
      (row) => Array.from(row.cells, (cell) => cell.textContent).join(" ")));
  }
}

module.exports = { PageBrowser };
