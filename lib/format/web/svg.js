// Redraws the SVG from flame_json()'s data, with zoom, search and tooltips.
// Names come from profiled programs, so they reach the page only as text nodes.
"use strict";
/* global XHTML, add, fitLabel, makeMatcher, percent, unitTexts */

const SVG = "http://www.w3.org/2000/svg";
// In pixels, as in svg.c.
const MARGIN = 10, ROW = 18, PADDING = 3, BASELINE = 13, COLUMN = 7.25, MIN_WIDTH = 0.3;
const CONTROLS_WIDTH = 560;

const page = document.documentElement;
const canvas = document.getElementById("frames");
const data = JSON.parse(document.getElementById("data").textContent);
const { weightText, rateText } = unitTexts(data.unit);
const headingHeight = canvas.transform.baseVal.getItem(0).matrix.f;
const allFrames = readFrames();
const frameOfShape = new WeakMap();
let zoomed = allFrames[0];

// Frames come depth first, so a subtree is the run from a frame's index to its end.
function readFrames() {
  const functions = data.functions.map(([name, file, kind]) => ({ name, file, kind }));
  const path = [];
  return data.frames.map(([id, depth, tone, ...cost], index) => {
    const size = data.isChange ? cost[0] + cost[1] : cost[0];
    const parent = path[depth - 1];
    const left = parent ? parent.nextLeft : 0;
    if (parent) parent.nextLeft += size;
    path[depth] = { of: functions[id], index, parent, depth, tone, cost, size, left, nextLeft: left };
    return path[depth];
  });
}

// Only the frames scroll, so the heading and the controls stay in view.
const pane = add(page, SVG, "foreignObject", { y: headingHeight, width: "100%" });
const scroller = add(pane, XHTML, "div", { id: "scroller", tabindex: 0 });
const sheet = add(scroller, SVG, "svg", { width: "100%" });
sheet.append(canvas);
canvas.removeAttribute("transform");

const corner = add(page, SVG, "foreignObject", { y: 6, width: CONTROLS_WIDTH, height: 30 });
const controls = add(corner, XHTML, "div", { id: "controls" });
const matched = add(controls, XHTML, "span", { id: "matched", role: "status" });
const resetButton = add(controls, XHTML, "button", { id: "reset" }, "Reset zoom");
const searchBox = add(controls, XHTML, "input", {
  id: "search", type: "search", placeholder: "Search ( / )", "aria-label": "Search",
});
const overlay = add(page, SVG, "foreignObject", { id: "overlay", width: "100%", height: "100%" });
const tooltip = add(overlay, XHTML, "div", { id: "tooltip", hidden: "" });

function describeCost(frame) {
  if (data.isChange) {
    const [before, after] = frame.cost, text = data.byShare ? percent : rateText;
    const change = `${after < before ? "-" : "+"}${text(Math.abs(after - before))}`;
    return [`${change}${frame.tone === "same" ? ", within sampling noise" : ""}`,
      `Before: ${text(before)}. After: ${text(after)}.`];
  }
  const [total, self, samples] = frame.cost;
  return [`Total: ${weightText(total)}, ${percent(total / allFrames[0].size)} of all, ` +
    `${samples.toLocaleString("en")} sample${samples === 1 ? "" : "s"}`,
  `Self: ${weightText(self)}`];
}

function showTooltip(event) {
  const frame = frameOfShape.get(event.target);
  tooltip.hidden = !frame;
  if (!frame) return;
  const kind = ["native", "group"].includes(frame.of.kind) ? "" : frame.of.kind;
  const origin = [kind, frame.of.file].filter(Boolean).join(", ");
  tooltip.replaceChildren();
  add(tooltip, XHTML, "b", {}, frame.of.name || "(none)");
  tooltip.append([origin, ...describeCost(frame)].filter(Boolean).join("\n"));

  const { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = event.clientY + ROW + offsetHeight < window.innerHeight;
  const left = Math.min(event.pageX + MARGIN, page.clientWidth - offsetWidth);
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${event.pageY + (fitsBelow ? ROW : -offsetHeight - MARGIN)}px`;
}

function drawFrame(drawing, frame, x, width) {
  const y = frame.depth * ROW;
  const classes = [frame.tone, frame.of.matches && "match", frame.depth < zoomed.depth && "caller"];
  const shape = add(drawing, SVG, "rect",
    { class: classes.filter(Boolean).join(" "), x, y, width, height: ROW - 1 });
  frameOfShape.set(shape, frame);
  const columns = Math.floor((width - 2 * PADDING) / COLUMN);
  if (columns >= 3) {
    add(drawing, SVG, "text", { x: x + PADDING, y: y + BASELINE }, fitLabel(frame.of, columns));
  }
}

function subtree(root) {
  let end = root.index + 1;
  while (end < allFrames.length && allFrames[end].depth > root.depth) end++;
  return allFrames.slice(root.index, end);
}

// A match below another is already counted.
function matchedShare() {
  let sum = 0, countedDepth = Infinity;
  for (const frame of allFrames) {
    if (frame.depth > countedDepth) continue;
    countedDepth = frame.of.matches ? frame.depth : Infinity;
    if (frame.of.matches) sum += frame.size;
  }
  return sum / allFrames[0].size;
}

function draw() {
  const width = scroller.clientWidth - 2 * MARGIN;
  const scale = width / zoomed.size;
  const drawing = document.createDocumentFragment();
  for (let caller = zoomed.parent; caller; caller = caller.parent) {
    drawFrame(drawing, caller, MARGIN, width);
  }
  let depth = 0;
  for (const frame of subtree(zoomed)) {
    // A match is drawn however narrow it is, so that the eye can find it.
    const frameWidth = Math.max(frame.size * scale, frame.of.matches ? 1 : 0);
    const x = MARGIN + (frame.left - zoomed.left) * scale;
    if (frameWidth < MIN_WIDTH) continue;
    drawFrame(drawing, frame, x, frameWidth);
    depth = Math.max(depth, frame.depth);
  }
  canvas.replaceChildren(drawing);
  sheet.setAttribute("height", (depth + 1) * ROW + MARGIN);
  corner.setAttribute("x", MARGIN + width - CONTROLS_WIDTH);
  resetButton.hidden = zoomed === allFrames[0];
  tooltip.hidden = true;
}

function zoom(frame) {
  zoomed = frame;
  draw();
}

function search() {
  const text = searchBox.value.trim(), functions = Array.from(new Set(allFrames.slice(1).map((frame) => frame.of)));
  for (const of of functions) of.matches = false;
  try {
    const matcher = text && makeMatcher(text, functions);
    for (const of of text ? functions : []) of.matches = matcher(of);
    const share = matchedShare();
    const result = share ? `Matched: ${data.omitted ? "at least " : ""}${percent(share)}` : "No match";
    matched.textContent = text ? result : "";
  } catch (error) {
    matched.textContent = error.message;
  }
  draw();
}

function handleKey(event) {
  const wantsSearch = event.key === "/" ? event.target !== searchBox
    : event.key === "f" && (event.ctrlKey || event.metaKey);
  if (wantsSearch) {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  } else if (event.key === "Escape") {
    searchBox.value = "";
    scroller.focus();
    zoomed = allFrames[0];
    search();
  }
}

function fitWindow() {
  page.removeAttribute("viewBox");
  page.setAttribute("width", "100%");
  page.setAttribute("height", "100%");
  pane.setAttribute("height", Math.max(window.innerHeight - headingHeight, ROW));
  draw();
}

canvas.addEventListener("click", (event) => zoom(frameOfShape.get(event.target) || zoomed));
page.addEventListener("mousemove", showTooltip);
page.addEventListener("mouseleave", showTooltip);
resetButton.addEventListener("click", () => zoom(allFrames[0]));
searchBox.addEventListener("input", search);
document.addEventListener("keydown", handleKey);
window.addEventListener("resize", fitWindow);
fitWindow();
scroller.focus();
