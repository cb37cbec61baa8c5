// Loads each export in a directory into speedscope, and prints what it saves of them, in brief.
"use strict";

const assert = require("assert").strict;
const fs = require("fs");
const path = require("path");
const { Browser, main } = require("./browser");

const RELEASE = path.join(__dirname, "../../../.deps/speedscope/node_modules/speedscope/dist/release");

class Speedscope extends Browser {
  // With a script to load, speedscope offers the call that its own command line uses.
  urlOf() {
    return `${super.urlOf(path.join(RELEASE, "index.html"))}#localProfilePath=dev/null`;
  }

  mayLoad(url) {
    return /^(file|blob|data):/.test(url);
  }

  async read(file) {
    await this.evaluate(async (name, base64) => {
      while (!window.speedscope) await new Promise(requestAnimationFrame);
      window.saved = new Promise((resolve) => { URL.createObjectURL = (blob) => resolve(blob.text()); });
      HTMLAnchorElement.prototype.click = () => {};
      window.alert = (text) => { window.complaint = text; };
      document.title = "";
      window.speedscope.loadFileFromBase64(name, base64);
      while (!document.title && !window.complaint) await new Promise(requestAnimationFrame);
      await new Promise((resolve) => setTimeout(resolve));
    }, path.basename(file), fs.readFileSync(file, "base64"));
    assert.equal(await this.evaluate(() => window.complaint), undefined);
    await this.press("Control+s");
    const { shared, profiles } = JSON.parse(await this.evaluate(() => window.saved));
    return {
      unit: profiles[0].unit,
      total: profiles.reduce((sum, { events }) => sum + events[events.length - 1].at - events[0].at, 0),
      names: shared.frames.map(({ name }) => name),
    };
  }
}

main(Speedscope, {
  async read(browser, directory) {
    const results = {};
    for (const name of fs.readdirSync(directory).filter((name) => /\.(json|perf)$/.test(name))) {
      results[name] = await browser.read(path.join(directory, name));
    }
    console.log(JSON.stringify(results));
  },
});
