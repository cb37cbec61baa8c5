// A real browser with a real mouse and keyboard, for the scenes of a test. TEST_BROWSER=firefox chooses that one.
"use strict";

const assert = require("assert").strict;
const fs = require("fs");
const os = require("os");
const path = require("path");
const { pathToFileURL } = require("url");
const { Chromium } = require("./chromium");
const { Firefox } = require("./firefox");

const WIDTH = 1280, HEIGHT = 720;

function centre({ x, y, width = 0, height = 0 }) {
  return { x: x + width / 2, y: y + height / 2 };
}

class Browser {
  constructor() {
    this.driver = process.env.TEST_BROWSER === "firefox" ? new Firefox() : new Chromium();
    this.opened = new Set();
  }

  // The fragment, if any, is with its "#".
  async open(file, fragment = "") {
    if (this.opened.size) await this.check();
    if (this.opened.size) await this.driver.navigate("about:blank");
    this.opened.add(this.urlOf(file));
    await this.driver.navigate(this.urlOf(file) + fragment);
  }

  urlOf(file) {
    return pathToFileURL(file).href;
  }

  mayLoad(url) {
    return this.opened.has(url);
  }

  // Nothing may be thrown, or asked of the network.
  async check() {
    assert.deepEqual(await this.driver.exceptions(), []);
    assert.deepEqual((await this.driver.requests()).filter((url) => !this.mayLoad(url)), []);
  }

  evaluate(code, ...values) {
    return this.driver.evaluate(`(${code})(...${JSON.stringify(values)})`);
  }

  text(id) {
    return this.evaluate((id) => {
      const element = document.getElementById(id);
      return element.hidden ? null : element.textContent;
    }, id);
  }

  hover(box) {
    return this.driver.mouse([["move", centre(box)]]);
  }

  click(box) {
    return this.driver.mouse(["move", "down", "up"].map((step) => [step, centre(box)]));
  }

  async clickOn(selector) {
    await this.click(await this.box(selector));
  }

  box(selector) {
    return this.evaluate((selector) => document.querySelector(selector).getBoundingClientRect().toJSON(), selector);
  }

  // As "a", "Enter" or "Shift+ArrowUp".
  press(key) {
    const [, modifier, plain] = /^(?:(Shift|Control)\+)?(.+)$/s.exec(key);
    return this.driver.press(plain, modifier);
  }

  async search(text) {
    await this.evaluate(() => document.activeElement && document.activeElement.blur());
    for (const key of `/${text}`) await this.press(key);
    return this.text("matched");
  }

  async screenshot(file) {
    fs.writeFileSync(file, await this.driver.screenshot(), "base64");
  }
}

async function play(browser, scenes, names, file, screenshot) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "browser-"));
  try {
    await browser.driver.start(directory, WIDTH, HEIGHT);
    for (const name of names.split(",")) {
      await browser.open(file);
      await scenes[name](browser, file);
    }
    await browser.check();
    if (screenshot) await browser.screenshot(screenshot);
  } finally {
    await browser.driver.stop();
    fs.rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

// usage: node SCRIPT SCENE[,SCENE...] FILE [SCREENSHOT.png]
function main(Kind, scenes) {
  // A browser that dies leaves nothing to wait for, which must not look like success.
  process.exitCode = 1;
  play(new Kind(), scenes, ...process.argv.slice(2)).then(() => { process.exitCode = 0; });
}

module.exports = { Browser, WIDTH, HEIGHT, main };
