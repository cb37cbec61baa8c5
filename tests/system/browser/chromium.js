// Drives headless Chromium by the DevTools protocol, over two pipes. It can resolve no name, so it stays offline.
"use strict";

const assert = require("assert").strict;
const { spawn } = require("child_process");
const { once } = require("events");

const MODIFIERS = { Control: 2, Shift: 8 };
const MOUSE_EVENTS = { move: "mouseMoved", down: "mousePressed", up: "mouseReleased" };

class Chromium {
  async start(directory, width, height) {
    this.process = spawn("chromium", [
      "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--no-first-run",
      "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
      `--user-data-dir=${directory}`, "about:blank",
      // Chromium's own socket lies in TMPDIR, and a test's is too long a path for one.
    ], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"], env: { ...process.env, TMPDIR: "/tmp" } });
    Object.assign(this, { calls: [], events: [], buttons: 0 });
    let pending = "";
    this.process.stdio[4].setEncoding("utf8").on("data", (chunk) => {
      const messages = (pending + chunk).split("\0");
      pending = messages.pop();
      for (const message of messages.map((text) => JSON.parse(text))) {
        if (message.id) this.calls[message.id - 1](message);
        else this.events.push(message);
      }
    });
    const { targetId } = await this.call("Target.createTarget", { url: "about:blank" });
    this.sessionId = (await this.call("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    for (const domain of ["Page", "Runtime", "Network"]) await this.call(`${domain}.enable`);
    await this.call("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
  }

  async call(method, params = {}) {
    const reply = await new Promise((resolve) => {
      const message = { id: this.calls.push(resolve), method, params, sessionId: this.sessionId };
      this.process.stdio[3].write(`${JSON.stringify(message)}\0`);
    });
    assert.equal(reply.error, undefined);
    return reply.result;
  }

  async stop() {
    this.sessionId = undefined;
    this.call("Browser.close");
    await once(this.process, "exit");
  }

  eventsOf(name) {
    return this.events.filter(({ method }) => method === name).map(({ params }) => params);
  }

  // To another document.
  async navigate(url) {
    const { loaderId } = await this.call("Page.navigate", { url });
    await this.call("Page.setLifecycleEventsEnabled", { enabled: true });
    while (!this.eventsOf("Page.lifecycleEvent").some((event) => event.loaderId === loaderId && event.name === "load")) {
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }

  async evaluate(expression) {
    const reply = await this.call("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    assert.equal(reply.exceptionDetails, undefined);
    return reply.result.value;
  }

  async mouse(steps, modifier) {
    for (const [step, { x, y }] of steps) {
      const buttons = this.buttons = { down: 1, up: 0, move: this.buttons }[step];
      await this.call("Input.dispatchMouseEvent", {
        type: MOUSE_EVENTS[step], x, y, buttons, clickCount: 1, modifiers: MODIFIERS[modifier] || 0,
        button: step === "move" && !buttons ? "none" : "left",
      });
    }
  }

  async press(key, modifier) {
    const text = key === "Enter" ? "\r" : Array.from(key).length === 1 ? key : "";
    await this.call("Input.dispatchKeyEvent", { type: "keyDown", key, text, modifiers: MODIFIERS[modifier] || 0 });
    await this.call("Input.dispatchKeyEvent", { type: "keyUp", key });
  }

  async screenshot() {
    return (await this.call("Page.captureScreenshot")).data;
  }

  exceptions() {
    return this.eventsOf("Runtime.exceptionThrown");
  }

  requests() {
    return this.eventsOf("Network.requestWillBeSent").map(({ request }) => request.url);
  }
}

module.exports = { Chromium };
