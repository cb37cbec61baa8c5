// What the SVG and the page share. Names come from profiled programs, so they reach a document
// only as text nodes.
"use strict";
/* exported XHTML, add, percent, unitTexts */

const XHTML = "http://www.w3.org/1999/xhtml";

function add(parent, namespace, tag, attributes, text) {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text) element.textContent = text;
  return parent.appendChild(element);
}

function percent(share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

// For a unit as unit_name() calls it.
function unitTexts(unit) {
  const isTime = unit.endsWith("-ns");
  const scales = isTime ? [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]]
    : [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]];
  function weightText(weight) {
    if (unit === "count") return weight.toLocaleString("en");
    const [size, name] = scales.find(([size]) => weight >= size) || [1, isTime ? "s" : "B"];
    return `${Number((weight / size).toPrecision(3))} ${name}`;
  }
  function rateText(rate) {
    if (unit === "held-bytes") return weightText(rate);
    if (!isTime) return `${weightText(rate)}/s`;
    return `${rate.toFixed(3)} ${unit === "cpu-ns" ? "cores" : "threads"}`;
  }
  return { isTime, weightText, rateText };
}
