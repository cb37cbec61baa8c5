// Where a search matches in a profile, even in frames that are too narrow or too deep to be seen.
"use strict";
/* global makeMatcher */
/* exported Matches */

const MAX_MATCHES_LISTED = 1000;

class Matches {
  constructor(profile, text) {
    const functions = profile.functions.slice(1), { n, parent, functionOf } = profile.tree;
    for (const of of functions) of.matches = false;
    try {
      this.matcher = text ? makeMatcher(text, functions) : null;
    } catch (error) {
      this.problem = error.message;
    }
    if (!this.matcher) return;
    for (const of of functions) of.matches = this.matcher(of);

    // Whether a node, or one above it or below it, matches.
    const flags = Uint8Array.from(profile.functions, (of) => of.matches);
    const above = this.above = new Uint8Array(n), below = this.below = new Uint8Array(n);
    for (let node = 1; node < n; node++) above[node] = flags[functionOf[node]] | above[parent[node]];
    for (let node = n - 1; node > 0; node--) below[parent[node]] |= below[node] |= flags[functionOf[node]];
  }

  // Whether a frame matches, or may lead to one that does.
  lieIn(frame) {
    const flags = frame.leadsToCallees ? this.below : this.above;
    return Boolean(flags) && frame.nodes.some((node) => flags[node]);
  }

  // The frames that match and are within no other that does, the costliest first.
  list(roots) {
    const found = [], pending = roots.slice();
    while (pending.length && found.length < MAX_MATCHES_LISTED) {
      const frame = pending.pop();
      if (frame.of.matches && frame.parent) {
        found.push(frame);
        continue;
      }
      const children = frame.children.filter((child) => this.lieIn(child));
      for (const child of children.sort((a, b) => b.size - a.size)) insertBySize(pending, child);
    }
    return { found, hasMore: pending.length > 0 };
  }
}

function insertBySize(frames, frame) {
  let low = 0, high = frames.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (frames[middle].size < frame.size) low = middle + 1;
    else high = middle;
  }
  frames.splice(low, 0, frame);
}
