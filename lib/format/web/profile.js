// The page's data, from html.c: a call tree in flat arrays, and what it costs in a range of time.
"use strict";
/* exported Profile, Costs */

const NUMBERS_PER_SAMPLE = 4;

// Nodes come depth first, so a subtree is the run from a node to its end.
class Profile {
  static async load(base64) {
    const text = atob(base64), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const unpacked = new Blob([bytes]).stream().pipeThrough(new window.DecompressionStream("gzip"));
    return new Profile(await new Response(unpacked).json());
  }

  constructor({ about, nodes, main, base }) {
    Object.assign(this, about, { main, base });
    this.functions = about.functions.map(([name, file, kind], id) => ({ id, name, file, kind }));
    this.nCells = Math.max(Math.ceil(this.lengthNs / this.cellNs), 1);

    const n = this.nNodes = nodes.length / 2, path = [];
    this.parent = new Uint32Array(n);
    this.functionOf = new Uint32Array(n);
    this.end = new Uint32Array(n).fill(n);
    for (let node = 0; node < n; node++) {
      while (path.length > nodes[2 * node]) this.end[path.pop()] = node;
      this.parent[node] = node && path[path.length - 1];
      this.functionOf[node] = nodes[2 * node + 1];
      path.push(node);
    }

    // A recursive function counts once in a stack: where it is outermost.
    this.isOutermost = new Uint8Array(n);
    const coveredUntil = new Uint32Array(this.functions.length);
    for (let node = 0; node < n; node++) {
      if (node < coveredUntil[this.functionOf[node]]) continue;
      this.isOutermost[node] = 1;
      coveredUntil[this.functionOf[node]] = this.end[node];
    }
  }

  // The weight in each cell of time: of all samples, or of those that end in a flagged node.
  heat(isFlagged) {
    const { samples } = this.main, cells = new Float64Array(this.nCells);
    for (let i = 0; i < samples.length; i += NUMBERS_PER_SAMPLE) {
      if (!isFlagged || isFlagged[samples[i + 1]]) cells[samples[i]] += samples[i + 3];
    }
    return cells;
  }

  // Flags the nodes at and below each function that matches.
  flagMatches() {
    const flags = new Uint8Array(this.nNodes);
    for (let node = 1; node < this.nNodes; node++) {
      flags[node] = flags[this.parent[node]] || this.functions[this.functionOf[node]].matches;
    }
    return flags;
  }

  // How much of the cells from first to last profd was sampling in.
  coveredNs({ first, last }) {
    const from = first * this.cellNs, to = (last + 1) * this.cellNs;
    return this.spans.reduce((sum, [start, end]) => sum + Math.max(Math.min(end, to) - Math.max(start, from), 0), 0);
  }

  // The weight and count of each node, by itself and in total, in a range of cells or in all.
  side({ samples, coveredNs }, range) {
    const n = this.nNodes, { first, last } = range || { first: 0, last: Infinity };
    const self = { weight: new Float64Array(n), count: new Float64Array(n) };
    for (let i = 0; i < samples.length; i += NUMBERS_PER_SAMPLE) {
      if (samples[i] < first || samples[i] > last) continue;
      self.count[samples[i + 1]] += samples[i + 2];
      self.weight[samples[i + 1]] += samples[i + 3];
    }
    const total = { weight: self.weight.slice(), count: self.count.slice() };
    for (let node = n - 1; node > 0; node--) {
      total.weight[this.parent[node]] += total.weight[node];
      total.count[this.parent[node]] += total.count[node];
    }
    const ns = range ? this.coveredNs(range) : coveredNs;
    if (this.byShare) return { self, total, ns, rateOfOne: total.weight[0] && 1 / total.weight[0] };
    if (this.unit === "held-bytes") return { self, total, ns, rateOfOne: 1 };
    return { self, total, ns, rateOfOne: ns && (this.unit.endsWith("-ns") ? 1 : 1e9) / ns };
  }
}

// One range, or two that are compared. A "part" is "self" or "total".
class Costs {
  constructor(profile, range, baseRange) {
    this.profile = profile;
    this.sides = [profile.side(profile.main, range)];
    if (profile.base || baseRange) this.sides.unshift(profile.side(profile.base || profile.main, baseRange));
    this.isChange = this.sides.length === 2;
    // As in flame.h, a change is as wide as its two rates together.
    const sizesOf = (part) => {
      if (!this.isChange) return this.sides[0][part].weight;
      const [before, after] = this.sides, later = after[part].weight;
      return before[part].weight.map((weight, node) => weight * before.rateOfOne + later[node] * after.rateOfOne);
    };
    this.sizes = { self: sizesOf("self"), total: sizesOf("total") };
  }

  // A weight and a count for each side.
  sum(part, nodes) {
    return this.sides.map((side) => {
      const { weight, count } = side[part], sum = { weight: 0, count: 0 };
      for (let i = 0; i < nodes.length; i++) {
        sum.weight += weight[nodes[i]];
        sum.count += count[nodes[i]];
      }
      return sum;
    });
  }

  // The same sums for every function, as a function of its id.
  byFunction(part) {
    const { functions, functionOf, isOutermost, nNodes } = this.profile;
    const sums = this.sides.map((side) => {
      const weight = new Float64Array(functions.length), count = new Float64Array(functions.length);
      const costs = side[part], skipsInner = part === "total";
      for (let node = 0; node < nNodes; node++) {
        if (skipsInner && !isOutermost[node]) continue;
        weight[functionOf[node]] += costs.weight[node];
        count[functionOf[node]] += costs.count[node];
      }
      return { weight, count };
    });
    return (id) => sums.map(({ weight, count }) => ({ weight: weight[id], count: count[id] }));
  }

  // The rates of a sum(), and whether they differ by more than sampling noise, as in change.c.
  change(sums) {
    const [before, after] = this.sides.map((side, i) => sums[i].weight * side.rateOfOne);
    const [oneBefore, oneAfter] = this.sides.map((side, i) => {
      const { total } = side.total.count[0] ? side : this.sides[1 - i];
      const weight = sums[i].count ? sums[i].weight / sums[i].count : total.weight[0] / total.count[0];
      return weight * side.rateOfOne;
    });
    const { byShare } = this.profile;
    const [sizeBefore, sizeAfter] = this.sides.map((side) => (byShare ? side.total.count[0] : side.ns));
    const common = (before * sizeBefore + after * sizeAfter) / (sizeBefore + sizeAfter);
    const spread = byShare ? common * Math.max(1 - common, 0) : common;
    const noise = 3 * Math.sqrt(spread * (oneBefore + oneAfter)) + Math.max(oneBefore, oneAfter);
    return { before, after, isNoise: !(Math.abs(after - before) > noise) };
  }

  flaggedShare(isFlagged) {
    const { self, total } = this.sizes;
    let sum = 0;
    for (let node = 0; node < self.length; node++) if (isFlagged[node]) sum += self[node];
    return sum && sum / total[0];
  }
}
