// What a reader of the page can do and see.
"use strict";

const { Browser } = require("./browser");

// In pixels, as in graph.js and axis.js.
const ROW = 19, MARGIN = 8, AXIS_LEFT = 88, AXIS_RIGHT = 96;

class PageBrowser extends Browser {
  async open(file, fragment) {
    await super.open(file, fragment);
    await this.settle();
  }

  settle() {
    return this.evaluate(async () => {
      do await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
      while (document.body.getAttribute("aria-busy") === "true");
    });
  }

  async search(text) {
    await super.search(text);
    await this.settle();
    return this.text("matched");
  }

  // A point of the graph, at a share of its width.
  async point(share, row) {
    const { x, y, width } = await this.box("#graph canvas");
    return { x: x + MARGIN + share * (width - 2 * MARGIN), y: y + MARGIN + row * ROW + 3 };
  }

  async tooltip(share, row) {
    await this.hover(await this.point(share, row));
    return this.text("tooltip");
  }

  // The colours of the graph's pixels from a point down.
  async pixels(point, n) {
    return this.evaluate(({ x, y }, n) => {
      const canvas = document.querySelector("#graph canvas"), { left, top } = canvas.getBoundingClientRect();
      const { data } = canvas.getContext("2d").getImageData(x - left, y - top, 1, n);
      return Array.from({ length: n }, (_, i) => Array.from(data.slice(4 * i, 4 * i + 3)));
    }, point, n);
  }

  async colour(share, row) {
    return (await this.pixels(await this.point(share, row), 1))[0];
  }

  // The x of a share of the axis of time.
  async xOf(share) {
    const { x, width } = await this.box("#heat-map");
    return x + AXIS_LEFT + share * (width - AXIS_LEFT - AXIS_RIGHT);
  }

  // From the top of the heat map to its foot.
  async dragBetween(left, right, modifier) {
    const { y, height } = await this.box("#heat-map");
    const start = { x: left, y: Math.ceil(y) }, end = { x: right, y: y + height + 2 };
    await this.driver.mouse([["move", start], ["down", start], ["move", end], ["up", end]], modifier);
    await this.settle();
  }

  // By shares of the axis.
  async drag(from, to, modifier) {
    await this.dragBetween(await this.xOf(from), await this.xOf(to), modifier);
  }

  ticks() {
    return this.evaluate(() => Array.from(document.querySelectorAll("#ticks span"),
      (tick) => ({ text: tick.textContent, x: tick.getBoundingClientRect().x })));
  }

  // Presses keys, and gives the line that tells of the frame at the cursor.
  async keys(...keys) {
    for (const key of keys) await this.press(key);
    await this.settle();
    return this.text("status");
  }

  // Headless browsers do not open menus.
  async choose(id, text) {
    await this.evaluate((id, text) => {
      const menu = document.getElementById(id);
      const textOf = (option) => [option.parentNode.label, option.text.replace(/^\S+% /, "")].filter(Boolean).join("=");
      menu.focus();
      menu.value = Array.from(menu.options).find((option) => textOf(option) === text).value;
      menu.dispatchEvent(new Event("change"));
      menu.blur();
    }, id, text);
    await this.settle();
  }

  options(id) {
    return this.evaluate((id) => Array.from(document.getElementById(id).options, ({ text }) => text), id);
  }

  rows() {
    return this.evaluate(() => Array.from(document.querySelectorAll("tbody tr"),
      (row) => Array.from(row.cells, (cell) => cell.textContent).join(" ")));
  }

  // The "link" or the "command".
  async copy(what) {
    await this.clickOn(`#copy-${what}`);
    return this.evaluate(() => document.getElementById("copied").value);
  }

  async back() {
    await this.evaluate(() => new Promise((resolve) => {
      addEventListener("hashchange", () => resolve(), { once: true });
      history.back();
    }));
    await this.settle();
  }

  focusedId() {
    return this.evaluate(() => document.activeElement.id);
  }
}

module.exports = { PageBrowser, ROW };
