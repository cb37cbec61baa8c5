// The scenes of the page. The figures are those of the recordings in ctl.bash and share.bash.
"use strict";

const assert = require("assert").strict;
const { main } = require("./browser");
const { PageBrowser } = require("./page-browser");

const down = (n) => Array(n).fill("ArrowDown");

async function zoom(page) {
  assert.equal(await page.tooltip(0.3, 7), "deflate/lib/libz.so.1\nTotal: 2.5 min, 54.3% of all, 15,000 samples\nSelf: 2.5 min");
  assert.equal(await page.tooltip(0.55, 7), null);
  await page.click(await page.point(0.9, 5));
  assert.match(await page.tooltip(0.01, 6), /^vfs_writekernel, \[kernel\]\nTotal: 30 s, 10.9% of all/);
  await page.clickOn("#reset");
  assert.match(await page.tooltip(0.01, 6), /^pack/);

  assert.match(await page.keys("ArrowLeft", "Enter"), /^parse .* 9,030 samples/);
  assert.match(await page.tooltip(0.99, 5), /^parse/);
  assert.match(await page.keys("Backspace"), /^serve /);
  await page.keys("Escape");
  assert.equal(await page.text("reset"), null);
}

async function search(page) {
  const plain = await page.colour(0.7, 5);
  assert.equal(await page.search("PACK"), "Matched: 54.3%");
  assert.equal(await page.search("nothing"), "No match");
  assert.equal(await page.search("^parse|write"), "Matched: 43.5%");
  assert.notDeepEqual(await page.colour(0.7, 5), plain);
  assert.deepEqual(await page.rows(), ["32.7% 32.7% parse", "10.9% 10.9% vfs_write", "– 10.9% write"]);
  await page.keys("Escape");
  assert.deepEqual(await page.colour(0.7, 5), plain);
}

async function otherViews(page) {
  await page.keys("i");
  assert.match(await page.tooltip(0.5, 1), /^deflate.*\n.* 15,000 samples$/);
  assert.match(await page.tooltip(0.6, 2), /^serve.*\n.* 9,030 samples$/);

  await page.clickOn("#sort-total");
  assert.ok((await page.rows()).includes("– 54.3% pack"), "recursion counts once");
  assert.equal((await page.rows())[0], "– 97.8% _start");
  await page.clickOn("#sort-name");
  await page.clickOn("#sort-name");
  assert.equal((await page.rows())[0], "– 10.9% write");
  await page.keys("t", ...down(2), "Enter");
  assert.match(await page.keys("g", "ArrowUp"), /^main .* 27,030 samples/);
  assert.match(await page.keys(...down(2), "ArrowRight"), /^parse .* 9,030 samples/);
  assert.match(await page.keys("c", "ArrowUp"), /^serve .* 9,030 samples/);
  await page.keys("f");
  await page.clickOn("#sort-self");
}

async function ranges(page) {
  await page.drag(0, 0.33);
  assert.match(await page.text("range"), /^22:00:00.00 to 22:0[45]:..\.00 \(/);
  assert.equal((await page.rows())[0], "62.5% 62.5% parse");

  // Half of this range is time when profd was off, which must not thin its rates.
  await page.open("page.html", "#before=1699999200-1699999500&range=1699999800-1700000400");
  assert.equal(await page.text("base-range"), "Before: 22:00:00.00 to 22:05:00.00 (5 min)");
  assert.deepEqual((await page.rows()).slice(0, 2), ["+0.500 0.000 0.500 deflate", "-0.050 0.050 0.000 vfs_write"]);
  await assertChange(page);

  await page.open("page.html", "#range=1699999900-1700000000");
  assert.deepEqual(await page.rows(), []);
  assert.equal(await page.text("empty"), "cpu was not sampled in this range");
}

async function assertChange(page) {
  const [grown, same, gone] = [await page.colour(0.3, 7), await page.colour(0.8, 5), await page.colour(0.96, 6)];
  assert.ok(grown[0] > grown[2] + 100 && gone[2] > gone[0] + 100 && same[0] === same[2], `${grown} ${same} ${gone}`);
  assert.match(await page.tooltip(0.8, 5), /\+0.001 cores, within sampling noise\nBefore: 0.100 cores. After: 0.101 cores.$/);
}

async function themes(page) {
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await paper(), "rgb(255, 255, 255)");
  await page.keys("d");
  assert.equal(await paper(), "rgb(21, 24, 29)");
  await page.keys("d");
  assert.equal(await paper(), "rgb(255, 255, 255)");
}

main(PageBrowser, {
  async explore(page) {
    for (const part of [zoom, search, otherViews, ranges, themes]) await part(page);
  },

  // Only Chromium can be told of a new preference.
  async systemTheme(page) {
    await page.driver.call("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: "dark" }] });
    await page.settle();
    assert.equal(await page.text("theme"), "Light");
  },

  async hostile(page) {
    assert.equal(await page.text("title"), "Flame graph of <img src=x>&.profd");
    const names = [
      "&amp; '\\u003c ${x} %s%n",
      "</text><script>window.attacked=1</script>",
      "]]><img src=x onerror=\"window.attacked=1\"/>",
      "bad\ufffd\ufffd\ufffd \uffff      end",
      "std::map<int, 漢字🔥>::operator[](int const&)",
    ];
    for (const [i, name] of names.entries()) {
      assert.ok((await page.tooltip((i + 0.5) / 5, 3)).startsWith(name), name);
      assert.equal((await page.rows())[i], `20.0% 20.0% ${name}`);
    }
    assert.ok((await page.keys(...down(3), "ArrowRight")).startsWith(names[1]));
    assert.equal(await page.search("operator[]("), "Matched: 20.0%");
    assert.deepEqual(await page.evaluate(() => [typeof window.attacked, document.querySelectorAll("script, img").length]),
      ["undefined", 3]);
  },

  async kinds(page) {
    assert.match(await page.tooltip(0.5, 0), /Total: 2.34 MiB, 100.0% of all, 600 samples/);
    const colours = new Set();
    for (const [share, row, text] of [[0.1, 2, "[truncated]truncated"], [0.5, 2, "main/opt"],
      [0.25, 3, "Job.run (job.py)interpreted"], [0.4, 3, "LazyCompilejit"], [0.8, 3, "helperinlined"],
      [0.8, 6, "vfs_writekernel"]]) {
      colours.add(String(await page.colour(share, row)));
      assert.ok((await page.tooltip(share, row)).startsWith(text), text);
    }
    assert.equal(colours.size, 6);
    assert.equal(await page.text("legend"), "nativeinlinedkerneljitinterpretedtruncated");
    await page.drag(0.1, 0.4);
    await page.drag(0.7, 0.8, "Shift");
    assert.ok((await page.rows()).includes("+400 KiB/s 0 B/s 400 KiB/s Job.run (job.py)"));
    assert.ok(!(await page.rows()).some((row) => row.endsWith("helper")), "as in diff, inlined functions count in their callers");
  },

  async change(page) {
    assert.equal(await page.text("time"), null);
    await assertChange(page);
  },

  async million(page) {
    assert.match(await page.tooltip(0.5, 0), / 1,000,000 samples/);
    await page.search("deep");
    await page.keys("Enter", "c", "ArrowDown");
    assert.match(await page.text("status"), /^deep .* 100 samples/);
    await page.keys("Escape", "f", "Escape", "i");
    assert.match(await page.tooltip(0.5, 1), /^leaf.*\n.* 999,900 samples/);
  },
});
