// Drives headless Firefox by Marionette, on loopback. It can resolve no name, so it stays offline.
"use strict";

const assert = require("assert").strict;
const { spawn } = require("child_process");
const { once } = require("events");
const fs = require("fs");
const net = require("net");
const path = require("path");

const PREFERENCES = {
  "marionette.port": 0, "network.dns.disabled": true, "network.proxy.type": 0, "dom.ipc.processPrelaunch.enabled": false,
  "ui.systemUsesDarkTheme": 0,
};
// As WebDriver spells them.
const KEYS = {
  Backspace: "\ue003", Enter: "\ue006", Shift: "\ue008", Control: "\ue009", Escape: "\ue00c",
  ArrowLeft: "\ue012", ArrowUp: "\ue013", ArrowRight: "\ue014", ArrowDown: "\ue015",
};

class Firefox {
  async start(directory, width, height) {
    fs.writeFileSync(path.join(directory, "user.js"),
      Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`).join(""));
    this.process = spawn("firefox-esr", ["--headless", "--marionette", "--no-remote", "--profile", directory],
      { stdio: "ignore", env: { ...process.env, HOME: directory, TMPDIR: "/tmp" } });
    const portFile = path.join(directory, "MarionetteActivePort");
    while (!fs.existsSync(portFile) || !fs.statSync(portFile).size) {
      assert.equal(this.process.exitCode, null);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    this.calls = [];
    this.socket = net.connect(Number(fs.readFileSync(portFile, "utf8")), "127.0.0.1").setNoDelay();
    const greeting = once(this.socket, "data");
    this.socket.on("data", (chunk) => this.receive(chunk));
    await greeting;
    await this.call("WebDriver:NewSession", { timeouts: { script: 120000 } });
    const [frameWidth, frameHeight] = await this.evaluate("[outerWidth - innerWidth, outerHeight - innerHeight]");
    await this.call("WebDriver:SetWindowRect", { width: width + frameWidth, height: height + frameHeight });
  }

  // A message is its length, a colon and JSON.
  receive(chunk) {
    this.pending = Buffer.concat([this.pending || Buffer.alloc(0), chunk]);
    for (let colon; (colon = this.pending.indexOf(":")) > 0;) {
      const end = colon + 1 + Number(this.pending.subarray(0, colon));
      if (end > this.pending.length) return;
      const message = JSON.parse(this.pending.subarray(colon + 1, end));
      this.pending = this.pending.subarray(end);
      if (Array.isArray(message)) this.calls[message[1] - 1](message);
    }
  }

  async call(command, parameters) {
    const [, , error, result] = await new Promise((resolve) => {
      const text = JSON.stringify([0, this.calls.push(resolve), command, parameters]);
      this.socket.write(`${Buffer.byteLength(text)}:${text}`);
    });
    assert.equal(error, null);
    return result;
  }

  async stop() {
    if (this.socket) this.socket.destroy();
    if (this.process.kill()) await once(this.process, "exit");
  }

  async navigate(url) {
    await this.call("WebDriver:Navigate", { url });
    await this.evaluate(`(window.exceptions = [], ["error", "unhandledrejection"].forEach((type) =>
      addEventListener(type, (event) => exceptions.push(String(event.message || event.reason)))))`);
  }

  async evaluate(expression) {
    const script = `return Promise.resolve(${expression}).then((value) => JSON.stringify({ value }))`;
    return JSON.parse((await this.call("WebDriver:ExecuteScript", { script, args: [] })).value).value;
  }

  // With the modifier held down all the while.
  async perform(source, actions, modifier) {
    const hold = (type) => modifier && this.call("WebDriver:PerformActions",
      { actions: [{ type: "key", id: "key", actions: [{ type, value: KEYS[modifier] }] }] });
    await hold("keyDown");
    await this.call("WebDriver:PerformActions", { actions: [{ type: source, id: source, actions }] });
    await hold("keyUp");
  }

  mouse(steps, modifier) {
    return this.perform("pointer", steps.map(([step, { x, y }]) => (step === "move"
      ? { type: "pointerMove", x: Math.round(x), y: Math.round(y), duration: 0 }
      : { type: step === "down" ? "pointerDown" : "pointerUp", button: 0 })), modifier);
  }

  press(key, modifier) {
    return this.perform("key", ["keyDown", "keyUp"].map((type) => ({ type, value: KEYS[key] || key })), modifier);
  }

  async screenshot() {
    return (await this.call("WebDriver:TakeScreenshot", { full: false })).value;
  }

  exceptions() {
    return this.evaluate("window.exceptions");
  }

  requests() {
    return this.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)");
  }
}

module.exports = { Firefox };
