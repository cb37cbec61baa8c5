// Times, costs and frames in words.
"use strict";
/* global percent, unitTexts */
/* exported Texts */

const HOUR_NS = 3600e9;

class Texts {
  constructor(profile) {
    const { isTime, weightText, rateText } = unitTexts(profile.unit);
    Object.assign(this, { profile, isTime, weight: weightText, rate: rateText });
    this.compared = profile.byShare ? percent : rateText;
    this.duration = unitTexts("wait-ns").weightText;
  }

  // In the time zone of the caption, which may not be the reader's.
  isoTime(cell) {
    const { startMs, zoneMs, cellNs, lengthNs } = this.profile;
    return new Date(startMs + zoneMs + Math.min(cell * cellNs, lengthNs) / 1e6).toISOString().replace("T", " ");
  }

  time(cell) {
    const { cellNs, lengthNs } = this.profile;
    return this.isoTime(cell).slice(lengthNs > 24 * HOUR_NS ? 5 : 11, cellNs < 1e9 ? 22 : 19);
  }

  axisTime(cell) {
    return this.profile.lengthNs > 24 * HOUR_NS ? this.isoTime(cell).slice(5, 16) : this.isoTime(cell).slice(11, 19);
  }

  range({ first, last }) {
    const { cellNs, lengthNs } = this.profile;
    const ns = Math.min((last + 1) * cellNs, lengthNs) - first * cellNs;
    return `${this.time(first)} to ${this.time(last + 1)} (${this.duration(ns)})`;
  }

  cell(cell, weight) {
    const ns = this.profile.coveredNs({ first: cell, last: cell });
    return `${this.time(cell)}: ${ns ? this.rate(weight / ns * (this.isTime ? 1 : 1e9)) : "profd was off"}`;
  }

  difference({ before, after }) {
    return `${after < before ? "-" : "+"}${this.compared(Math.abs(after - before))}`;
  }

  change(change) {
    return `${this.difference(change)}${change.isNoise ? ", within sampling noise" : ""}\n` +
      `Before: ${this.compared(change.before)}. After: ${this.compared(change.after)}.`;
  }

  // The lines that follow a frame's name.
  frame(frame) {
    const { costs } = frame.walk, { kind, file } = frame.of;
    const origin = [["native", "group"].includes(kind) ? "" : kind, file].filter(Boolean).join(", ");
    if (costs.isChange) return [origin, ...this.change(costs.change(frame.total)).split("\n")].filter(Boolean);
    const [{ weight, count }] = frame.total, { self } = frame;
    return [origin,
      `Total: ${this.weight(weight)}, ${percent(weight && weight / costs.sizes.total[0])} of all, ` +
        `${count.toLocaleString("en")} sample${count === 1 ? "" : "s"}`,
      self && `Self: ${this.weight(self[0].weight)}`].filter(Boolean);
  }
}
