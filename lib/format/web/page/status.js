// What the page says in passing: the heading, the status line, the legend and the tooltip.
"use strict";
/* global XHTML, add, addSwatch, byId, percent, showText */
/* exported showHeading, showHint, showFrame, showLegend, showMatched, showTooltip, copyText */

const CHANGE_LEGEND = [["more d2", "grew"], ["less d2", "shrank"], ["same", "within noise"]];
const KINDS = ["native", "inlined", "kernel", "jit", "interpreted", "truncated"];

function showHeading({ caption, selection }) {
  byId("caption").replaceChildren();
  for (const line of caption.split("\n").filter(Boolean)) add(byId("caption"), XHTML, "span", {}, line);
  showText("selection", selection.trim());
}

function showHint(text) {
  byId("copied").hidden = true;
  byId("status").replaceChildren();
  add(byId("status"), XHTML, "span", { class: "name" }, text);
}

// Only the name gives way where the line is too short.
function showFrame(texts, frame) {
  const { origin, figures } = texts.frame(frame);
  showHint([frame.of.name, origin].filter(Boolean).join("  ·  "));
  add(byId("status"), XHTML, "span", { class: "figures" }, `  ·  ${figures.join("  ·  ")}`);
}

function showLegend({ isChange, profile }) {
  const present = new Set(profile.functions.map(({ kind }) => kind));
  const kinds = KINDS.filter((kind) => present.has(kind)).map((kind) => [`${kind} s2`, kind]);
  byId("legend").replaceChildren();
  for (const [tone, name] of isChange ? CHANGE_LEGEND : kinds) {
    const entry = add(byId("legend"), XHTML, "span", {});
    addSwatch(entry, tone);
    entry.append(name);
  }
}

function showMatched(costs, { matcher, problem, above }, hasRange) {
  const shares = matcher ? costs.flaggedShares(above) : [];
  const result = shares.some(Boolean) ? `Matched: ${shares.map(percent).join(" before, ")}${costs.isChange ? " after" : ""}`
    : `No match${hasRange ? " in this range" : ""}`;
  Object.assign(byId("matched"), { textContent: problem || (matcher ? result : "") }).classList.toggle("problem", Boolean(problem));
  byId("steps").hidden = !shares.some(Boolean);
}

function showTooltip(texts, frame, event) {
  const tooltip = byId("tooltip"), gap = 14;
  tooltip.hidden = !frame;
  if (!frame) return;
  const { origin, figures } = texts.frame(frame);
  tooltip.replaceChildren();
  add(tooltip, XHTML, "b", {}, frame.of.name || "(none)");
  tooltip.append([origin, ...figures].filter(Boolean).join("\n"));
  const { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = event.clientY + gap + offsetHeight < window.innerHeight;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + gap, window.innerWidth - offsetWidth), 0)}px`;
  tooltip.style.top = `${Math.max(event.clientY + (fitsBelow ? gap : -offsetHeight - gap), 0)}px`;
}

// navigator.clipboard is missing where a page comes by plain HTTP. The text stays in view.
function copyText(text, remark = "") {
  const field = byId("copied"), focused = document.activeElement;
  showHint("");
  Object.assign(field, { hidden: false, value: text }).select();
  const isCopied = document.execCommand("copy");
  byId("status").firstChild.textContent = `${isCopied ? "Copied" : "Copy this"}${remark}:`;
  if (isCopied) focused.focus();
}
