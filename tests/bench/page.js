// Times what a reader does in a page of a million samples. usage: node page.js BUILD
"use strict";

const { execFileSync } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { HEIGHT, WIDTH } = require("../system/browser/browser");
const { PageBrowser } = require("../system/browser/page-browser");

const N_STACKS = 200000, SAMPLES_EACH = 5, N_FUNCTIONS = 20000, N_UNITS = 20, SECONDS = 600, N_MOVES = 21;

// Each stack is an earlier one with its last few calls changed, as a compiler's are.
function recordingLines() {
  let seed = 1;
  const random = (n) => (seed = seed * 48271 % 2147483647) % n;
  const stacks = Array.from({ length: N_UNITS }, (_, unit) => Array.from({ length: 25 }, (_, depth) => 25 * unit + depth));
  const lines = [`span|1700000400|${1700000400 + SECONDS}|0|0`];
  for (let i = N_UNITS; i < N_STACKS + N_UNITS; i++) {
    const unit = i % N_UNITS, from = 1700000400 + random(SECONDS * 100 - 1000) / 100;
    const stack = stacks[i] = stacks[random(Math.floor(i / N_UNITS)) * N_UNITS + unit].slice(0, -1 - random(8));
    for (let n = 2 + random(8); n--;) stack.push(random(1 + random(N_FUNCTIONS)));
    lines.push(`${from.toFixed(2)}|${(from + 10).toFixed(2)}|${SAMPLES_EACH}|comm=c${unit} unit=u${unit % 7} thread=t${random(8)}|${
      stack.map((id) => `ns::f${id}`).join(";")}`);
  }
  return lines.join("\n");
}

// The milliseconds in which the page could not answer: the median, over the steps, of the longest time
// between two frames. Without a pause, the steps follow one another as a moving hand's do.
async function stalls(page, steps, pauses = true) {
  const times = [];
  for (const step of steps) {
    await page.evaluate(() => {
      const watch = window.watch = { longest: 0, last: performance.now() };
      const tick = () => {
        Object.assign(watch, { longest: Math.max(watch.longest, performance.now() - watch.last), last: performance.now() });
        if (window.watch === watch) requestAnimationFrame(tick);
      };
      requestAnimationFrame(tick);
    });
    await step();
    if (pauses) await page.settle();
    else await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
    times.push(await page.evaluate(() => window.watch.longest));
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

async function measure(page, file) {
  const row = (what, ms) => console.log(`| ${what} | ${Math.round(ms)} |`), start = Date.now();
  await page.open(file);
  row("Opening", Date.now() - start);
  const { y } = await page.box("#heat-map"), at = async (share) => ({ x: await page.xOf(share), y: y + 20 });
  const moves = (move) => Array.from({ length: N_MOVES }, (_, i) => () => move(i / N_MOVES));
  row("A frame with nothing to do", await stalls(page, moves(() => {})));
  row("Hovering", await stalls(page, moves(async (share) => page.hover(await page.point(share, 9)))));
  for (const [what, from, modifier] of [["Dragging", 0], ["Dragging a comparison", 0.5, "Shift"]]) {
    await page.driver.mouse([["move", await at(from)], ["down", await at(from)]], modifier);
    const drag = moves(async (share) => page.hover(await at(from + 0.02 + share / 2)));
    row(what, await stalls(page, drag, false));
    row(`${what}: counting, once the pointer rests`, await stalls(page, drag));
    await page.driver.mouse([["up", await at(from + 0.5)]]);
  }
  await page.keys("Escape");
  row("Zooming", await stalls(page, moves(async (share) => page.click(await page.point(share, share * N_MOVES % 2 < 0.5 ? 0 : 1)))));
  await page.keys("Escape", "/");
  row("A search, once the typing rests", await stalls(page, Array.from("ns::f12", (key) => () => page.press(key))));
  await page.keys("Escape");
  row("Inverting", await stalls(page, Array.from("ifi", (key) => () => page.press(key))));
  await page.keys("f");
  row("Grouping anew", await stalls(page, ["unit", "comm", "thread"].map((key) => () => page.choose("by", key))));
  await page.check();
}

async function main(build) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "bench-page-")), page = new PageBrowser();
  const [recording, file] = ["million.profd", "page.html"].map((name) => path.join(directory, name));
  try {
    execFileSync(path.join(build, "tests/tools/make-recording"), [recording], { input: recordingLines() });
    const start = Date.now();
    execFileSync(path.join(build, "profctl"), ["flamegraph", "-i", recording, "-o", file]);
    console.log(`\n| Step | ms |\n|---|---|\n| Writing its ${(fs.statSync(file).size / 2 ** 20).toFixed(1)} MiB | ${Date.now() - start} |`);
    await page.driver.start(directory, WIDTH, HEIGHT);
    await measure(page, file).finally(() => page.driver.stop());
  } finally {
    fs.rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

main(process.argv[2]);
