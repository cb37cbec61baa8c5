// What the parts of the page need to draw: elements, a sharp canvas, and colours from the style sheets.
"use strict";
/* global XHTML, add */
/* exported byId, showText, prepareCanvas, themeValue, toneOfFunction, toneOfChange, toneColour, addSwatch */

const N_SHADES = 6, N_DEGREES = 3;
const toneColours = new Map();

function byId(id) {
  return document.getElementById(id);
}

function showText(id, text) {
  Object.assign(byId(id), { textContent: text || "", hidden: !text });
}

// Clears the canvas, and gives a context whose unit is a CSS pixel.
function prepareCanvas(canvas, width, height) {
  const ratio = window.devicePixelRatio;
  canvas.width = Math.round(width * ratio);
  canvas.height = Math.round(height * ratio);
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  context.textBaseline = "middle";
  return context;
}

function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// A tone is a list of the classes in tones.css.
function toneOfFunction(of) {
  if (!of.tone) {
    let hash = 0;
    for (const character of of.name.slice(0, 200)) hash = (hash * 31 + character.codePointAt(0)) % 1000003;
    of.tone = `${of.kind} s${hash % N_SHADES}`;
  }
  return of.tone;
}

function toneOfChange({ before, after, isNoise }) {
  if (isNoise) return "same";
  const degree = Math.floor(N_DEGREES * Math.abs(after - before) / Math.max(before, after));
  return `${after > before ? "more" : "less"} d${Math.min(degree, N_DEGREES - 1)}`;
}

function toneColour(tone) {
  const key = `${document.documentElement.className} ${tone}`;
  if (!toneColours.has(key)) {
    const probe = add(document.body, XHTML, "i", { class: tone, hidden: "" });
    toneColours.set(key, getComputedStyle(probe).fill);
    probe.remove();
  }
  return toneColours.get(key);
}

function addSwatch(parent, tone) {
  add(parent, XHTML, "i", { class: "swatch" }).style.background = toneColour(tone);
}
