// Drives headless Chromium with a real mouse and keyboard, for the scenes of a test.
"use strict";

const assert = require("assert").strict;
const { spawn } = require("child_process");
const { once } = require("events");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { pathToFileURL } = require("url");

const WIDTH = 1400;

// Speaks the DevTools protocol over two pipes. The browser can resolve no name, so it stays offline.
class Browser {
  constructor() {
    this.directory = fs.mkdtempSync(path.join(os.tmpdir(), "browser-"));
    this.process = spawn("chromium", [
      "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--no-first-run",
      "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
      `--user-data-dir=${this.directory}`, "about:blank",
      // Chromium's own socket lies in TMPDIR, and a test's is too long a path for one.
    ], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"], env: { ...process.env, TMPDIR: "/tmp" } });
    this.calls = [];
    this.events = [];
    let pending = "";
    this.process.stdio[4].setEncoding("utf8").on("data", (chunk) => {
      const messages = (pending + chunk).split("\0");
      pending = messages.pop();
      messages.forEach((text) => this.receive(JSON.parse(text)));
    });
  }

  receive(message) {
    if (message.id) return this.calls[message.id - 1](message);
    this.events.push(message);
  }

  async call(method, params = {}) {
    const reply = await new Promise((resolve) => {
      const message = { id: this.calls.push(resolve), method, params, sessionId: this.sessionId };
      this.process.stdio[3].write(`${JSON.stringify(message)}\0`);
    });
    assert.equal(reply.error, undefined);
    return reply.result;
  }

  async open(file) {
    const { targetId } = await this.call("Target.createTarget", { url: "about:blank" });
    this.sessionId = (await this.call("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    for (const domain of ["Page", "Runtime", "Network"]) await this.call(`${domain}.enable`);
    await this.call("Emulation.setDeviceMetricsOverride",
      { width: WIDTH, height: 800, deviceScaleFactor: 1, mobile: false });
    await this.call("Page.navigate", { url: this.urlOf(file) });
    while (!await this.evaluate(() => location.protocol === "file:" && document.readyState === "complete"));
  }

  urlOf(file) {
    return pathToFileURL(file).href;
  }

  mayLoad(url, file) {
    return url === this.urlOf(file);
  }

  async close() {
    this.sessionId = undefined;
    this.call("Browser.close");
    await once(this.process, "exit");
    fs.rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  }

  async evaluate(code, ...values) {
    const expression = `(${code})(...${JSON.stringify(values)})`;
    const reply = await this.call("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    assert.equal(reply.exceptionDetails, undefined);
    return reply.result.value;
  }

  text(id) {
    return this.evaluate((id) => {
      const element = document.getElementById(id);
      return element.hidden ? null : element.textContent;
    }, id);
  }

  async mouse(box, ...types) {
    const at = { x: box.x + box.width / 2, y: box.y + box.height / 2, clickCount: 1 };
    for (const type of types) {
      await this.call("Input.dispatchMouseEvent", { type, button: type === "mouseMoved" ? "none" : "left", ...at });
    }
  }

  click(box) {
    return this.mouse(box, "mouseMoved", "mousePressed", "mouseReleased");
  }

  async clickOn(selector) {
    await this.click(await this.box(selector));
  }

  box(selector) {
    return this.evaluate((selector) => document.querySelector(selector).getBoundingClientRect().toJSON(), selector);
  }

  async press(key, modifiers = 0) {
    await this.call("Input.dispatchKeyEvent", { type: "keyDown", key, modifiers, text: key.length === 1 ? key : "" });
    await this.call("Input.dispatchKeyEvent", { type: "keyUp", key });
  }

  async search(text) {
    await this.evaluate(() => document.activeElement && document.activeElement.blur());
    for (const key of `/${text}`) await this.press(key);
    return this.text("matched");
  }
}

// Plays one of the scenes on a file, which must throw nothing and ask the network for nothing.
async function play(browser, scenes, scene, file, screenshot) {
  try {
    await browser.open(file);
    await scenes[scene](browser, file);
    const events = (method) => browser.events.filter((event) => event.method === method);
    assert.deepEqual(events("Runtime.exceptionThrown"), []);
    assert.deepEqual(events("Network.requestWillBeSent").map((event) => event.params.request.url)
      .filter((url) => !browser.mayLoad(url, file)), []);
    if (screenshot) fs.writeFileSync(screenshot, (await browser.call("Page.captureScreenshot")).data, "base64");
  } finally {
    await browser.close();
  }
}

// usage: node SCRIPT SCENE FILE [SCREENSHOT.png]
function main(Kind, scenes) {
  // A browser that dies leaves nothing to wait for, which must not look like success.
  process.exitCode = 1;
  play(new Kind(), scenes, ...process.argv.slice(2)).then(() => { process.exitCode = 0; });
}

module.exports = { Browser, WIDTH, main };
