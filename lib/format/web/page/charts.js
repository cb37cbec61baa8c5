// The pressure on the machine or on the selected units, as a strip for each measure that is not zero.
"use strict";
/* global AXIS_LEFT, AXIS_RIGHT, Texts, XHTML, add, prepareCanvas, themeValue */
/* exported Charts */

// A strip is scaled to at least this many threads or cores, or calm would look like trouble.
const MIN_FULL_RATE = 0.2, MIN_VISIBLE_RATE = 0.005;

function readChart(chart) {
  const texts = new Texts(chart), weights = new Map(), isCount = chart.unit === "count";
  for (const [from, weight] of chart.readings) weights.set(from, (weights.get(from) || 0) + weight);
  const steps = Array.from(weights, ([from, weight]) =>
    ({ from, to: from + chart.stepNs, value: isCount ? weight : texts.rateIn(weight, from, from + chart.stepNs) || 0 }));
  const peak = steps.reduce((most, { value }) => Math.max(most, value), 0);
  return { ...chart, steps, peak, isTime: texts.isTime, text: isCount ? texts.weight : texts.rate };
}

class Charts {
  // onHover(text), with null for none.
  constructor(element, charts, onHover) {
    this.charts = charts.map(readChart).filter(({ peak, isTime }) => peak > (isTime ? MIN_VISIBLE_RATE : 0));
    for (const chart of this.charts) {
      const scope = chart.isOfMachine ? "for all that profd watches" : "summed over the page's cgroups";
      const strip = add(element, XHTML, "div", { class: "chart", title: `${chart.name}, ${scope}; filters do not apply` });
      chart.canvas = add(strip, XHTML, "canvas", {});
      add(strip, XHTML, "span", { class: "name" }, chart.name);
      add(strip, XHTML, "span", { class: "peak" }, chart.text(chart.peak));
      chart.canvas.addEventListener("pointermove", (event) => onHover(this.describe(chart, event.offsetX)));
      chart.canvas.addEventListener("pointerleave", () => onHover(null));
    }
  }

  describe({ name, steps, text }, x) {
    const { clock } = this.axis, offset = this.axis.offsetAt(x);
    const step = steps.find(({ from, to }) => from <= offset && offset < to);
    return step ? `${clock.text(clock.origin + BigInt(step.from))}: ${name} ${text(step.value)}` : null;
  }

  paint(axis, range, baseRange) {
    this.axis = axis;
    for (const { canvas, steps, peak, isTime, name } of this.charts) {
      const { clientWidth: width, clientHeight: height } = canvas, context = prepareCanvas(canvas, width, height);
      const full = Math.max(peak, isTime ? MIN_FULL_RATE : 0);
      const fill = (from, to, share, colour) => {
        const left = Math.round(axis.xOf(from)), right = Math.round(axis.xOf(to - 1));
        context.fillStyle = colour;
        context.fillRect(left, height * (1 - share), Math.max(right - left, 1), height * share);
      };
      context.fillStyle = themeValue("panel");
      context.fillRect(AXIS_LEFT, 0, width - AXIS_LEFT - AXIS_RIGHT, height);
      const colour = themeValue(["cpu-used", "memory"].includes(name) ? "level" : "trouble");
      for (const { from, to, value } of steps) fill(from, to, value / full, colour);
      for (const [cells, tint] of [[baseRange, "base"], [range, "accent"]]) {
        if (cells) fill(cells.first * axis.clock.cellNs, (cells.last + 1) * axis.clock.cellNs, 1, `${themeValue(tint)}30`);
      }
    }
  }
}
