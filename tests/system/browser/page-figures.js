// Scenes in which the page must agree with profctl. The recordings are those of page.bash.
"use strict";

const assert = require("assert").strict;
const { execSync } = require("child_process");
const { agreesWithDiff, agreesWithPeek, agreesWithTop, percent, report, samples } = require("./agreement");
const { main } = require("./browser");
const { PageBrowser } = require("./page-browser");

const HOST = "-i host.profd";
const down = (n) => Array(n).fill("ArrowDown");

// The times that the page shows, as a person would type them after it.
async function typedRange(page, id, since, until, year = "") {
  const [, from, to] = /^(?:\w+: )?(.+) to (.+) \(/.exec(await page.text(id));
  return `${since} '${year || "2023-11-14 "}${from}' ${until} '${year || "2023-11-14 "}${to}'`;
}

async function typedComparison(page, year) {
  return `${await typedRange(page, "range", "-S", "-U", year)} ${await typedRange(page, "base-range", "--base-since", "--base-until", year)}`;
}

async function rowIndex(page, name) {
  return (await page.rows()).findIndex((row) => row.endsWith(` ${name}`));
}

main(PageBrowser, {
  async peek(page) {
    await agreesWithTop(page, HOST);
    for (const name of ["walk", "visit", "mix"]) {
      await page.keys("t", ...Array(20).fill("ArrowUp"), ...down(await rowIndex(page, name)), "Enter");
      await agreesWithPeek(page, `${name} ${HOST}`);
    }
    const fourth = (await page.rows())[3].replace(/^\S+ \S+ /, "");
    await page.keys("f", "t", ...down(3), "c");
    await agreesWithPeek(page, `'${fourth}' ${HOST}`);

    await page.choose("filter", "unit=db.service");
    await page.keys("t", ...Array(20).fill("ArrowUp"), ...down(await rowIndex(page, "walk")), "Enter");
    await page.drag(0.6, 0.9);
    assert.equal(await page.text("empty"), "Other functions have samples in this range, but walk has none");
  },

  async ranges(page) {
    const ticks = await page.ticks();
    assert.deepEqual(ticks.slice(0, 3).map(({ text }) => text), ["22:00:00", "22:00:10", "22:00:20"]);
    await page.dragBetween(ticks[1].x + 2, ticks[5].x - 2);
    await agreesWithTop(page, `${HOST} -S '2023-11-14 ${ticks[1].text}' -U '2023-11-14 ${ticks[5].text}'`);
    assert.match(await page.text("totals"), /% of the page$/);

    const before = await page.text("range");
    await page.drag(0.5, 0.6, "Shift");
    await page.drag(0.7, 0.9, "Shift");
    assert.equal(await page.text("base-range"), `Before: ${before}`);
    await agreesWithDiff(page, `${HOST} ${await typedComparison(page)}`);
    assert.equal(await page.text("change-unit"), "in cores");
    await page.choose("change-sort", "Most growth first");
    const changes = (await page.rows()).map(parseFloat);
    assert.ok(changes[0] > 0 && changes[changes.length - 1] < 0);
    assert.deepEqual(changes, changes.slice().sort((a, b) => b - a));
    await page.choose("change-of", "Total");
    await agreesWithDiff(page, `${HOST} --sort total ${await typedComparison(page)}`);
  },

  async keyboardRanges(page) {
    await page.keys("h", "ArrowRight", "Shift+ArrowRight", "b", "Shift+ArrowRight");
    assert.equal(await page.text("base-range"), "Before: 22:00:01.00 to 22:00:02.00 (1 s)");
    assert.equal(await page.text("range"), "After: 22:00:02.00 to 22:00:03.00 (1 s)");
    await agreesWithDiff(page, `${HOST} ${await typedComparison(page)}`);
    await page.keys("b", "h", "Shift+ArrowLeft");
    assert.equal(await page.text("range"), "After: 22:00:01.00 to 22:00:02.00 (1 s)");
  },

  async search(page) {
    const whole = report(`profctl top ${HOST}`).summary.weight;
    const shareOf = (focus) => report(`profctl top ${HOST} --focus '${focus}'`).summary.weight / whole;
    assert.equal(shareOf("operator()"), shareOf("Less::operator\\(\\)"));
    assert.equal(shareOf("operator+"), 0);
    assert.equal(await page.search("operator()"), `Matched: ${percent(shareOf("operator()"))}`);
    assert.equal(await page.search("operator+"), "No match");
    assert.equal(await page.search("[unknown]"), "No match");
    assert.match(await page.search("(wa"), /^Bad pattern: unterminated /);
    assert.equal(await page.search("WALK|^mix"), `Matched: ${percent(shareOf("walk|^mix"))}`);
    assert.equal(report(await page.copy("command")).summary.weight / whole, shareOf("walk|^mix"));

    // Each name as the table of top prints it, in a terminal too narrow for some.
    const table = execSync(`script -qec 'stty cols 76; ${process.env.PROFD_BUILD}/profctl top ${HOST} -n all 2>/dev/null' /dev/null`);
    const [heading, ...lines] = String(table).trim().split("\r\n").filter(Boolean), { rows } = report(`profctl top ${HOST}`);
    const names = lines.map((line) => line.slice(-Math.max(line.length - lines[0].indexOf(rows[0].function), 1)));
    assert.ok(/FUNCTION/.test(heading) && ["…", "(kernel)", "(JIT)"].every((end) => names.some((name) => name.endsWith(end))), names);
    for (const [i, name] of names.entries()) {
      if (/^\w+$/.test(name)) continue;
      await page.open("page.html", `#${new URLSearchParams({ search: name })}`);
      assert.equal(await page.text("matched"), `Matched: ${percent(rows[i].total_share)}`, name);
      assert.equal(report(await page.copy("command")).summary.samples, rows[i].total_samples, name);
    }
  },

  async filters(page) {
    for (const [filter, selectors] of [["unit=db.service", "-u db"], ["program=shop.py", "--label program=shop.py"],
      ["thread=io", "--label thread=io"], ["route=/cart'; echo", "--label \"route=/cart'; echo\""]]) {
      await page.choose("filter", filter);
      await agreesWithTop(page, `${HOST} ${selectors}`);
      await page.clickOn("#filters button");
      assert.equal(await page.focusedId(), "graph");
    }
    for (const key of ["unit", "program", "thread", "route"]) {
      await page.choose("by", key);
      const groups = report(`profctl top ${HOST} --by ${key}`).rows.map((row) => [row.labels[key] || "", row.total_samples]).sort();
      await page.keys("g", "ArrowDown", ...Array(8).fill("ArrowLeft"));
      for (const [name, count] of groups) {
        assert.match(await page.text("status"), new RegExp(`^${name} .* ${samples(count)}`));
        await page.keys("ArrowRight");
      }
      await page.keys("ArrowUp");
    }
  },

  async events(page) {
    assert.deepEqual((await page.options("event")).sort(), ["cpu", "heap-alloc", "heap-live", "off-cpu"]);
    assert.equal(await rowIndex(page, "_PyEval_EvalFrameDefault"), -1);
    await page.choose("frames", "all");
    await agreesWithTop(page, `${HOST} --frames all`);
    assert.ok(await rowIndex(page, "_PyEval_EvalFrameDefault") >= 0);
    await page.choose("frames", "program");
    await page.drag(0.1, 0.6);
    const range = await typedRange(page, "range", "-S", "-U");
    for (const event of ["off-cpu", "heap-alloc"]) {
      await page.choose("event", event);
      await agreesWithTop(page, `${HOST} -e ${event} ${range}`);
    }
    await page.choose("event", "heap-live");
    await agreesWithTop(page, `${HOST} -e heap-live`);
  },

  async incident(page) {
    const [finding] = JSON.parse(execSync(`${process.env.PROFD_BUILD}/profctl explain ${HOST} --json`, { stdio: "pipe" })).findings;
    assert.ok((await page.text("findings")).startsWith(`1${finding.text}`));
    const pin = await page.box("#pins .pin"), onset = await page.xOf((finding.onset_ns / 1e9 - 1699999200) / 120);
    assert.ok(Math.abs(pin.x + pin.width / 2 - onset) < 2);

    const charts = await page.evaluate(() => Array.from(document.querySelectorAll(".chart .name"), (name) => name.textContent));
    assert.deepEqual(charts, ["cpu-used", "throttled", "memory"]);
    const { y } = await page.box(".chart:nth-child(2)"), tick = (await page.ticks()).find(({ text }) => text === "22:01:30");
    const [step] = report(`profctl timeline ${HOST} -e throttled --step 5s -S '2023-11-14 22:01:30'`).rows;
    await page.hover({ x: tick.x + 12, y: y + 6 });
    assert.match(await page.text("cell"), new RegExp(`^22:01:30.*: throttled ${(step.weight / step.sampled_ns).toFixed(3)} threads$`));

    await page.clickOn("#findings button");
    await agreesWithDiff(page, `${HOST} -u ${finding.unit} ${await typedComparison(page)}`);
    assert.ok((await page.rows())[0].endsWith(` ${finding.function}`));
  },

  async selected(page) {
    const selectors = "--comm db --focus walk", { weight } = await agreesWithTop(page, `${HOST} ${selectors}`);
    assert.match(await page.text("selection"),
      new RegExp(`^Only ${percent(weight / report(`profctl top ${HOST}`).summary.weight)} of the .* selected by ${selectors}$`));
  },

  // The page is of one event, which its file is named after.
  async event(page, file) {
    await agreesWithTop(page, `${HOST} -e ${file.replace(".html", "")}`);
    assert.equal(await page.text("time") === null, file === "heap-live.html");
    if (file !== "off-cpu.html") return;
    assert.match(await page.text("caption"), /in idle threads is left out/);
    await page.choose("filter", "wait=lock");
    await page.drag(0.1, 0.4);
    await page.drag(0.6, 0.9, "Shift");
    await agreesWithDiff(page, `${HOST} -e off-cpu --label wait=lock ${await typedComparison(page)}`);
    assert.equal(await page.text("change-unit"), "in threads");

    execSync(`${process.env.PROFD_BUILD}/profctl flamegraph ${HOST} -e off-cpu --by wait -o idle.html`, { stdio: "pipe" });
    await page.open("idle.html");
    await agreesWithTop(page, `${HOST} -e off-cpu --label wait=idle --label wait=lock --label wait=disk`);
  },

  async rolledUp(page) {
    await page.keys("h", "ArrowDown", "ArrowDown", "Shift+ArrowRight");
    assert.equal(await page.text("range"), "08:20:00 to 09:20:00 (1 h)");
    await agreesWithTop(page, `-i state/history.db ${await typedRange(page, "range", "-S", "-U", "2023-10-25 ")}`);
  },

  // Three stretches of two hours in a week, across the end of summer time.
  async gaps(page) {
    await agreesWithTop(page, "-i week.profd");
    const ticks = await page.ticks(), tickOf = (text) => ticks.find((tick) => tick.text === text).x;
    const starts = ["10-25 10:00", "10-28 10:00", "10-31 09:00"].map(tickOf), room = await page.xOf(1) - starts[0];
    assert.ok(starts.every((x, i) => Math.abs(x - starts[0] - i * room / 3) < 10), starts);
    assert.equal(await page.text("heat-key"), "0.030 cores0");
    await page.dragBetween(tickOf("10-25 11:00") + 2, tickOf("10-31 10:00") - 2);
    await agreesWithTop(page, "-i week.profd -S '2023-10-25 11:00' -U '2023-10-31 10:00'");
    await page.drag(0.9, 0.99, "Shift");
    await agreesWithDiff(page, `-i week.profd ${await typedComparison(page, "2023-")}`);
  },
});
