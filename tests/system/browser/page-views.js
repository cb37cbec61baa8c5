// Scenes of sending a view, and of finding one's way in it. The recording is host.profd of page.bash.
"use strict";

const assert = require("assert").strict;
const { agreesWithTop, report, samples } = require("./agreement");
const { main, WIDTH } = require("./browser");
const { PageBrowser, ROW } = require("./page-browser");

const down = (n) => Array(n).fill("ArrowDown");
const countOf = (focus, more = "") => samples(report(`profctl top -i host.profd --focus '${focus}' ${more}`).summary.samples);

// All that a reader sees of a view.
async function appearance(page) {
  const texts = [];
  for (const id of ["totals", "range", "base-range", "matched", "filters", "reset"]) texts.push(await page.text(id));
  return {
    texts, rows: await page.rows(), frames: [await page.tooltip(0.3, 1), await page.tooltip(0.9, 3)],
    controls: await page.evaluate(() => Array.from(document.querySelectorAll("#choices select, #search, [aria-pressed=true]"),
      (control) => control.value || control.id)),
  };
}

async function zoomIn(page, name) {
  await page.search(`^${name}$`);
  await page.keys("Enter", "Enter", "Escape");
}

main(PageBrowser, {
  async links(page, file) {
    const seen = [];
    for (const step of [
      () => page.drag(0.05, 0.4),
      () => page.choose("by", "unit"),
      async () => page.click(await page.point(0.01, 3)),
      () => page.search("ser"),
      () => page.drag(0.6, 0.9, "Shift"),
      () => page.choose("filter", "unit=api.service"),
      () => page.choose("frames", "all"),
      () => page.keys("i"),
      () => page.keys("t", "c"),
      () => page.choose("event", "off-cpu"),
    ]) {
      seen.push({ link: await page.copy("link"), look: await appearance(page) });
      await step();
      await page.settle();
      assert.notDeepEqual(await appearance(page), seen[seen.length - 1].look, String(step));
    }
    for (const { link, look } of seen.slice().reverse()) {
      await page.back();
      assert.equal(await page.evaluate(() => location.href), link);
      assert.deepEqual(await appearance(page), look);
    }
    for (const { link, look } of [seen[4], seen[9]]) {
      await page.open(file, new URL(link).hash);
      assert.deepEqual(await appearance(page), look);
    }
  },

  async searches(page) {
    for (const text of ["walk", "vacuum"]) {
      await page.search(text);
      await page.keys("Enter");
    }
    while (await page.evaluate(() => document.getElementById("search").value) === "vacuum") await page.back();
    assert.equal(await page.evaluate(() => document.getElementById("search").value), "walk");
    await page.search("db");
    await page.copy("command");
    assert.equal(await page.text("status"), "Copied, without the search:");
  },

  async forgedLinks(page, file) {
    const markup = "<img src=x onerror=attacked=1>";
    const fields = ["event", "frames", "by", "before", "range", "view", "function", "search", "sort", "zoom", "change-sort"];
    await page.open(file, `#${new URLSearchParams([...fields.map((name) => [name, markup]), ["label", `route=${markup}'\n$(false)`]])}`);
    assert.equal(await page.text("filters"), `route = ${markup}' $(false)`);
    assert.equal(await page.text("empty"), "No samples pass the filters");
    assert.equal(report(await page.copy("command")).summary.samples, 0);
    assert.deepEqual(await page.evaluate(() => [typeof window.attacked, document.images.length]), ["undefined", 0]);
    await page.open(file, "#%&range=5-1&before=1-99999999999&event=constructor&view=__proto__&zoom=flame.x&label=");
    await agreesWithTop(page, "-i host.profd");
  },

  async zoom(page) {
    await zoomIn(page, "serve");
    await page.keys("i");
    assert.match(await page.tooltip(0.5, 0), new RegExp(` ${countOf("^serve$")}`));
    await page.keys("f");
    assert.match(await page.tooltip(0.99, 3), /^serve/);

    await page.clickOn("#reset");
    assert.equal(await page.focusedId(), "graph");
    await zoomIn(page, "deflate");
    await page.drag(0.1, 0.2);
    assert.match(await page.text("status"), /has no samples here/);
    await page.drag(0.8, 0.9);
    assert.match(await page.tooltip(0.99, 4), /^deflate/);
    await page.clickOn("#clear");
    assert.equal(await page.focusedId(), "graph");
  },

  async matches(page) {
    const marks = () => page.evaluate(() => {
      const canvas = document.querySelector("#graph canvas"), { data } = canvas.getContext("2d").getImageData(0, 3, canvas.width, 1);
      return data.filter((green, i) => i % 4 === 1 && green === 0x1f).length;
    });
    assert.equal(await marks(), 0);
    await page.search("needle");
    assert.ok(await marks() >= 4);
    assert.match(await page.keys("Enter"), new RegExp(`^1 of 2: needle_deep .* ${countOf("needle_deep")}`));
    assert.ok(await page.evaluate(() => document.getElementById("graph").scrollTop) > 40 * ROW);
    assert.match(await page.keys("n"), new RegExp(`^2 of 2: needle_thin .* ${countOf("needle_thin")}`));
    assert.match(await page.keys("n"), /^1 of 2/);
    await page.clickOn("#previous");
    assert.match(await page.text("status"), /^2 of 2/);
  },

  async keyboard(page) {
    await page.keys("d");
    await page.search("vfs_write");
    await page.keys("Enter", "Enter", "Escape", "ArrowUp");
    await page.keys("ArrowDown");
    const point = await page.point(0.5, 5), luma = (await page.pixels({ ...point, y: point.y - 5 }, 7)).map(([, green]) => green);
    assert.ok(Math.min(...luma) < luma[6] - 120 && Math.max(...luma) > luma[6] + 40, `the cursor is unseen: ${luma}`);

    await page.keys("Escape");
    await page.search("std::map");
    assert.match(await page.keys("Enter", ...down(1)), new RegExp(countOf("std::map")));
    const figures = await page.box("#status .figures");
    assert.ok(figures.width > 200 && figures.right < (await page.box("#legend")).left && figures.right < WIDTH);
  },
});
