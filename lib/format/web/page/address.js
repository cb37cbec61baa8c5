// What the reader has chosen, kept in the address's fragment, so that a link, a reload and Back work.
// Anyone may have written a link, so its values are only ever looked up, or shown as text.
"use strict";
/* global momentText, parseMoment */
/* exported Address, NO_ZOOM */

const NO_ZOOM = { flame: [], inverted: [], callees: [], callers: [] };
const MAX_KEYS = 8;
// Browsers refuse to change the address more than some twenty times a second.
const REPLACE_DELAY_MS = 200;

function asLine(text) {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, " ");
}

// Each field of the state: its name in the fragment, its default, and its way from and to texts.
function stateFields(about, clock) {
  const text = (name, initial = "") => ({ name, initial, read: ([text]) => text, write: (value) => [value] });
  const oneOf = (name, choices) => ({ ...text(name, choices[0]), read: ([text]) => choices.find((c) => c === text) });
  const range = (name) => ({
    name, initial: null, write: (value) => [clock.moments(value).map(momentText).join("-")],
    read: ([text]) => {
      const [from = null, to = null] = text.split("-").map(parseMoment);
      return about.hasTimes && from !== null && to !== null ? clock.range(from, to) : null;
    },
  });
  return {
    event: oneOf("event", about.views.map(({ event }) => event)),
    frames: oneOf("frames", [about.frames, "program", "all"]),
    by: {
      name: "by", initial: about.by, write: (keys) => (keys.length ? keys : [""]),
      read: (keys) => keys.filter(Boolean).slice(0, MAX_KEYS),
    },
    filters: {
      name: "label", initial: [], write: (pairs) => pairs.map((pair) => pair.join("=")),
      read: (texts) => Array.from(new Map(texts.slice(0, MAX_KEYS).map((text) => /^([^=]+)=(.*)$/.exec(text))
        .filter(Boolean).map(([, key, value]) => [key, value]))),
    },
    baseRange: range("before"),
    range: range("range"),
    mode: oneOf("view", ["flame", "inverted", "peek"]),
    chosen: text("function"),
    search: text("search"),
    sort: oneOf("sort", ["self", "total", "name"].flatMap((key) => [key, `${key}-reversed`])),
    changeSort: oneOf("change-sort", ["size", "growth", "before", "after", "name"].flatMap((key) => [key, `${key}-reversed`])),
    part: oneOf("change-of", ["self", "total"]),
    zoom: {
      name: "zoom", initial: NO_ZOOM,
      write: (zoom) => Object.keys(zoom).filter((tree) => zoom[tree].length).map((tree) => [tree, ...zoom[tree]].join(".")),
      read: (texts) => Object.fromEntries(Object.keys(NO_ZOOM).map((tree) =>
        [tree, (texts.find((text) => text.startsWith(`${tree}.`)) || "").split(".").slice(1)])),
    },
  };
}

class Address {
  constructor(about, clock, onChange) {
    this.fields = Object.entries(stateFields(about, clock));
    window.addEventListener("hashchange", () => {
      clearTimeout(this.timer);
      this.gesture = this.unwritten = null;
      onChange(this.read());
    });
  }

  read() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    return Object.fromEntries(this.fields.map(([field, { name, initial, read }]) => {
      const texts = parameters.getAll(name).map(asLine);
      return [field, (texts.length ? read(texts) : undefined) ?? initial];
    }));
  }

  link(state) {
    const changed = this.fields.filter(([field, { initial }]) => JSON.stringify(state[field]) !== JSON.stringify(initial));
    const pairs = changed.flatMap(([field, { name, write }]) => write(state[field]).map((text) => [name, text]));
    return `${location.href.split("#")[0]}${pairs.length ? "#" : ""}${new URLSearchParams(pairs)}`;
  }

  // The changes of one gesture, such as a drag or the typing of a search, are one step for Back.
  write(state, gesture) {
    clearTimeout(this.timer);
    if (gesture && gesture === this.gesture) {
      this.unwritten = state;
      this.timer = setTimeout(() => this.flush(), REPLACE_DELAY_MS);
      return;
    }
    this.flush();
    if (this.link(state) === location.href) return;
    this.gesture = gesture;
    history.pushState(null, "", this.link(state));
  }

  endGesture() {
    this.gesture = null;
  }

  flush() {
    if (this.unwritten) history.replaceState(null, "", this.link(this.unwritten));
    this.unwritten = null;
  }
}
