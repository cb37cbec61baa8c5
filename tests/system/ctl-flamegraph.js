// Drives a flame graph in headless Chromium with a real mouse and keyboard.
// usage: node ctl-flamegraph.js SCENE FILE.svg [SCREENSHOT.png]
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
      { width: WIDTH, height: 700, deviceScaleFactor: 1, mobile: false });
    await this.call("Page.navigate", { url: pathToFileURL(file).href });
    while (!await this.evaluate(() => location.protocol === "file:" && document.readyState === "complete"));
  }

  async close() {
    this.sessionId = undefined;
    this.call("Browser.close");
    await once(this.process, "exit");
    fs.rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  }

  async evaluate(code, ...values) {
    const expression = `(${code})(...${JSON.stringify(values)})`;
    const reply = await this.call("Runtime.evaluate", { expression, returnByValue: true });
    assert.equal(reply.exceptionDetails, undefined);
    return reply.result.value;
  }

  text(id) {
    return this.evaluate((id) => {
      const element = document.getElementById(id);
      return element.hidden ? null : element.textContent;
    }, id);
  }

  // The frames that have a label, as they are on the screen.
  frames() {
    return this.evaluate(() => Array.from(document.querySelectorAll("#frames text"), (label) => ({
      ...label.previousElementSibling.getBoundingClientRect().toJSON(),
      name: label.textContent,
      labelWidth: label.getBBox().width,
      rgb: getComputedStyle(label.previousElementSibling).fill.match(/\d+/g).map(Number),
    })));
  }

  async frame(start) {
    return (await this.frames()).find((frame) => frame.name.startsWith(start));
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

  async tooltip(start) {
    await this.mouse(await this.frame(start), "mouseMoved");
    return this.text("tooltip");
  }

  async press(key) {
    await this.call("Input.dispatchKeyEvent", { type: "keyDown", key, text: key.length === 1 ? key : "" });
    await this.call("Input.dispatchKeyEvent", { type: "keyUp", key });
  }

  async search(text) {
    await this.evaluate(() => document.activeElement && document.activeElement.blur());
    for (const key of `/${text}`) await this.press(key);
    return this.text("matched");
  }
}

function assertShare(frame, share) {
  assert.ok(Math.abs(frame.width - share * (WIDTH - 20)) < 2, `${frame.name} is ${frame.width} wide`);
}

const scenes = {
  async explore(browser) {
    assertShare(await browser.frame("deflate"), 15000 / 27630);
    assert.equal(await browser.tooltip("deflate"),
      "deflate/lib/libz.so.1\nTotal: 2.5 min, 54.3% of all, 15,000 samples\nSelf: 2.5 min");

    await browser.click(await browser.frame("write"));
    assertShare(await browser.frame("vfs_write"), 1);
    assertShare(await browser.frame("main"), 1);
    assert.equal(await browser.frame("deflate"), undefined);
    await browser.click(await browser.evaluate(() => document.getElementById("reset").getBoundingClientRect().toJSON()));
    assertShare(await browser.frame("vfs_write"), 3000 / 27630);
    assert.equal(await browser.text("reset"), null);

    const plain = (await browser.frame("parse")).rgb;
    assert.equal(await browser.search("PACK"), "Matched: 54.3%");
    assert.equal(await browser.search("nothing"), "No match");
    assert.equal(await browser.search("^parse|write"), "Matched: 43.5%");
    assert.notDeepEqual((await browser.frame("parse")).rgb, plain);
    await browser.click(await browser.frame("parse"));
    await browser.press("Escape");
    assert.deepEqual((await browser.frame("parse")).rgb, plain);
    assertShare(await browser.frame("parse"), 9030 / 27630);
  },

  async hostile(browser) {
    assert.equal(await browser.text("title"), "Flame graph of <a>&.profd");
    for (const name of [
      "</text><script>window.attacked=1</script>",
      "]]><img src=x onerror=\"window.attacked=1\"/>",
      "&amp; '\\u003c ${x} %s%n",
      "bad\ufffd\ufffd\ufffd \uffff      end",
      "std::map<int, 漢字🔥>::operator[](int const&)",
    ]) {
      assert.equal((await browser.tooltip(name.slice(0, 3))).slice(0, name.length), name);
    }
    for (const frame of await browser.frames()) assert.ok(frame.labelWidth < frame.width, frame.name);
    assert.equal(await browser.search("operator[]("), "Matched: 20.0%");
    assert.deepEqual(await browser.evaluate(() => [typeof window.attacked,
      document.querySelectorAll("script, img, parsererror").length]), ["undefined", 1]);
  },

  async slivers(browser) {
    assert.equal(await browser.search("leaf"), "Matched: 100.0%");
    assert.equal(await browser.search("^f1$"), "Matched: <0.1%");
    assert.equal(await browser.evaluate(() => document.querySelectorAll(".match").length), 1);
  },

  async change(browser) {
    const [grown, gone, same] = await Promise.all(["deflate", "vfs", "parse"].map((name) => browser.frame(name)));
    assert.ok(grown.rgb[0] > grown.rgb[2] + 100);
    assert.ok(gone.rgb[2] > gone.rgb[0] + 100);
    assert.equal(same.rgb[0], same.rgb[2]);
    assertShare(gone, 0.05 / (0.16 + 0.601));
    assert.equal(await browser.tooltip("parse"),
      "parse+0.001 cores, within sampling noise\nBefore: 0.100 cores. After: 0.101 cores.");
    assert.match(await browser.tooltip("vfs"), /-0.050 cores\n/);
  },
};

async function main(scene, file, screenshot) {
  const browser = new Browser();
  try {
    await browser.open(file);
    await scenes[scene](browser);
    const events = (method) => browser.events.filter((event) => event.method === method);
    assert.deepEqual(events("Runtime.exceptionThrown"), []);
    assert.deepEqual(events("Network.requestWillBeSent").map((event) => event.params.request.url),
      [pathToFileURL(file).href]);
    if (screenshot) fs.writeFileSync(screenshot, (await browser.call("Page.captureScreenshot")).data, "base64");
  } finally {
    await browser.close();
  }
}

// A browser that dies leaves nothing to wait for, which must not look like success.
process.exitCode = 1;
main(...process.argv.slice(2)).then(() => { process.exitCode = 0; });
