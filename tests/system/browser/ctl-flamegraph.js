// The scenes of the SVG flame graph.
"use strict";

const assert = require("assert").strict;
const { Browser, HEIGHT, main } = require("./browser");

class SvgBrowser extends Browser {
  // The frames that have a label, as they are on the screen.
  frames() {
    return this.evaluate(() => Array.from(document.querySelectorAll("#frames text"), (label) => ({
      ...label.previousElementSibling.getBoundingClientRect().toJSON(),
      name: label.textContent,
      room: document.getElementById("scroller").clientWidth - 20,
      labelWidth: label.getBBox().width,
      rgb: getComputedStyle(label.previousElementSibling).fill.match(/\d+/g).map(Number),
    })));
  }

  async frame(start) {
    return (await this.frames()).find((frame) => frame.name.startsWith(start));
  }

  async tooltip(start) {
    await this.hover(await this.frame(start));
    return this.text("tooltip");
  }
}

function assertShare(frame, share) {
  assert.ok(Math.abs(frame.width - share * frame.room) < 2, `${frame.name} is ${frame.width} wide`);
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
    await browser.clickOn("#reset");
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
      assert.equal((await browser.tooltip(name.replace(/^std::.*::/, "…").slice(0, 3))).slice(0, name.length), name);
    }
    for (const frame of await browser.frames()) assert.ok(frame.labelWidth < frame.width, frame.name);
    assert.equal(await browser.search("operator[]("), "Matched: 20.0%");
    assert.deepEqual(await browser.evaluate(() => [typeof window.attacked,
      document.querySelectorAll("script, img, parsererror").length]), ["undefined", 1]);
  },

  async labels(browser) {
    for (const [name, columns, label] of [
      ["encoding/json.(*encodeState).marshal", 36, "encoding/json.(*encodeState).marshal"],
      ["encoding/json.(*encodeState).marshal", 30, "…json.(*encodeState).marshal"],
      ["encoding/json.(*encodeState).marshal", 20, "…marshal"],
      ["encoding/json.(*encodeState).marshal", 5, "mars…"],
      ["std::vector<a::b>::push_back", 16, "…push_back"],
      ["<a::B as c::D>::next", 10, "…next"],
      ["net/http.serve.func12", 14, "…serve.func12"],
      ["parse_line.isra.0", 12, "parse_line.…"],
      ["Job.run (my.job.py)", 17, "…run (my.job.py)"],
      ["libc.so.6+0x1a40", 10, "libc.so.6…"],
      ["漢字漢字漢字", 7, "漢字…"],
    ]) {
      assert.equal(await browser.evaluate((name, columns) => window.fitLabel({ name }, columns), name, columns), label);
    }
  },

  async slivers(browser) {
    assert.equal(await browser.search("leaf"), "Matched: 100.0%");
    assert.equal(await browser.search("^f1$"), "Matched: <0.1%");
    assert.equal(await browser.evaluate(() => document.querySelectorAll(".match").length), 1);
  },

  async deep(browser) {
    await browser.evaluate(() => {
      document.getElementById("scroller").scrollTop = 1e6;
      window.scrollTo(0, 1e6);
    });
    const [leaf, search] = [await browser.frame("leaf"), await browser.box("#search")];
    assert.ok(leaf.y > search.bottom && leaf.bottom <= HEIGHT && search.y >= 0);
    assert.equal(await browser.search("operator()"), "No match");
    assert.match(await browser.search("(lea"), /^Bad pattern: /);
    assert.equal(await browser.search("leaf (kernel)"), "Matched: 50.0%");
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

main(SvgBrowser, scenes);
