// Holds the page's figures against profctl's.
"use strict";

const assert = require("assert").strict;
const { execSync } = require("child_process");

function percent(share) {
  return !share ? "–" : share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

function samples(count) {
  return `${count.toLocaleString("en")} sample`;
}

// The JSON of a whole command line.
function report(command) {
  const env = { ...process.env, PATH: `${process.env.PROFD_BUILD}:${process.env.PATH}` };
  return JSON.parse(execSync(command.replace(/^profctl \w+/, "$& --json -n all"), { env, stdio: "pipe", maxBuffer: 2 ** 28 }));
}

// The command that the page offers must give the same figures as one that is written by hand.
async function reportOf(page, command, figuresOf) {
  const expected = report(`profctl ${command}`);
  assert.deepEqual(figuresOf(report(await page.copy("command"))), figuresOf(expected));
  return expected;
}

async function agreesWithTop(page, selectors) {
  const rowsOf = ({ rows }) => rows.map((row) => `${percent(row.share)} ${percent(row.total_share)} ${row.function}`).sort();
  const top = await reportOf(page, `top ${selectors}`, (top) => [top.summary.weight, rowsOf(top)]);
  assert.ok(top.summary.samples, selectors);
  assert.deepEqual((await page.rows()).sort(), rowsOf(top));
  assert.match(await page.text("totals"), new RegExp(` in ${samples(top.summary.samples)}`));
  if (top.summary.cores) assert.match(await page.text("totals"), new RegExp(`, ${top.summary.cores.toFixed(3)} cores`));
  return top.summary;
}

// The page has three decimals, and may round a tie either way.
function assertRates(text, rates) {
  const shown = text.match(/[-+]?\d+\.\d{3}/g).map(Number);
  assert.ok(rates.every((rate, i) => Math.abs(rate - shown[i]) < 0.00051), `${text} is not ${rates}`);
}

// For an event of time.
async function agreesWithDiff(page, options) {
  const ratesOf = ({ change, before, after }) => [change, before, after];
  const diff = await reportOf(page, `diff ${options}`, ({ rows }) => rows), rows = await page.rows();
  assert.equal(rows.length, diff.rows.flatMap((row) => [row, ...row.callers || []]).length);
  for (const row of diff.rows) assertRates(rows.find((text) => text.endsWith(` ${row.function}`)), ratesOf(row));
  assertRates(await page.text("totals"), ratesOf(diff.overall));
}

// The frames of the row that one key leads to from the root, as "NAME SAMPLES".
async function neighboursAt(page, key, back) {
  const found = new Set(), nameOf = (status) => `${status.split("  ·  ")[0]} ${/([\d,]+ sample)/.exec(status)[1]}`;
  await page.keys("g", key, ...Array(8).fill("ArrowLeft"));
  for (let size = -1; size < found.size; await page.keys("ArrowRight")) {
    size = found.size;
    found.add(nameOf(await page.text("status")));
  }
  return { found: Array.from(found).sort(), root: nameOf(await page.keys(back)) };
}

async function agreesWithPeek(page, operands) {
  const namesOf = (rows) => rows.map((row) => `${row.function} ${samples(row.total_samples)}`).sort();
  const peek = await reportOf(page, `peek ${operands}`, ({ callers, callees }) => [callers, callees]);
  for (const [rows, key, back] of [[peek.callers, "ArrowUp", "ArrowDown"], [peek.callees, "ArrowDown", "ArrowUp"]]) {
    if (rows.length) assert.deepEqual(await neighboursAt(page, key, back), { found: namesOf(rows), root: namesOf([peek.function])[0] });
  }
}

module.exports = { agreesWithDiff, agreesWithPeek, agreesWithTop, percent, report, samples };
