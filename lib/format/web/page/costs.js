// What each node of a profile costs in one range of time, or in two that are compared.
"use strict";
/* global overlapNs */
/* exported Costs */

function countUpTo(sorted, limit) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The weight and count of each node, by itself and in total, in a range of cells or in all.
function sumSide({ tree: { n, parent }, view }, { cells, nodes, counts, weights, coveredNs }, range, cellNs) {
  const self = { weight: new Float64Array(n), count: new Float64Array(n) };
  const end = range ? countUpTo(cells, range.last) : cells.length;
  for (let i = range ? countUpTo(cells, range.first - 1) : 0; i < end; i++) {
    self.count[nodes[i]] += counts[i];
    self.weight[nodes[i]] += weights[i];
  }
  const weight = self.weight.slice(), count = self.count.slice();
  for (let node = n - 1; node > 0; node--) {
    if (!count[node]) continue;
    weight[parent[node]] += weight[node];
    count[parent[node]] += count[node];
  }
  const ns = range ? overlapNs(view.spans, range.first * cellNs, (range.last + 1) * cellNs) : coveredNs;
  if (view.byShare) return { self, total: { weight, count }, ns, rateOfOne: weight[0] && 1 / weight[0] };
  const rateOfOne = view.unit === "held-bytes" ? 1 : ns && (view.unit.endsWith("-ns") ? 1 : 1e9) / ns;
  return { self, total: { weight, count }, ns, rateOfOne };
}

// A "part" is "self" or "total".
class Costs {
  // The side that is compared with seldom changes, so it is taken from the earlier costs if it can be.
  constructor(profile, cellNs, range, baseRange, earlier) {
    Object.assign(this, { profile, baseKey: JSON.stringify(baseRange) });
    this.sides = [sumSide(profile, profile.main, range, cellNs)];
    this.isChange = profile.sides.length > 1 || Boolean(baseRange);
    if (this.isChange) {
      const isKnown = earlier && earlier.profile === profile && earlier.baseKey === this.baseKey;
      this.sides.unshift(isKnown ? earlier.sides[0] : sumSide(profile, profile.sides[0], baseRange, cellNs));
    }
    this.sizes = { self: this.sizesOf("self"), total: this.sizesOf("total") };
  }

  // As in flame.h, a change is as wide as its two rates together.
  sizesOf(part) {
    if (!this.isChange) return this.sides[0][part].weight;
    const [before, after] = this.sides, earlier = before[part].weight, later = after[part].weight;
    const sizes = new Float64Array(later.length);
    for (let node = 0; node < sizes.length; node++) {
      sizes[node] = earlier[node] * before.rateOfOne + later[node] * after.rateOfOne;
    }
    return sizes;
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
    const { functions, isOutermost, tree: { functionOf, n } } = this.profile;
    const sums = this.sides.map((side) => {
      const costs = side[part], skipsInner = part === "total";
      if (costs.byFunction) return costs.byFunction;
      const weight = new Float64Array(functions.length), count = new Float64Array(functions.length);
      for (let node = 0; node < n; node++) {
        if (!costs.count[node] || (skipsInner && !isOutermost[node])) continue;
        weight[functionOf[node]] += costs.weight[node];
        count[functionOf[node]] += costs.count[node];
      }
      return (costs.byFunction = { weight, count });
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
    const { byShare } = this.profile.view;
    const [sizeBefore, sizeAfter] = this.sides.map((side) => (byShare ? side.total.count[0] : side.ns));
    const common = (before * sizeBefore + after * sizeAfter) / (sizeBefore + sizeAfter);
    const spread = byShare ? common * Math.max(1 - common, 0) : common;
    const noise = 3 * Math.sqrt(spread * (oneBefore + oneAfter)) + Math.max(oneBefore, oneAfter);
    return { before, after, isNoise: !(Math.abs(after - before) > noise) };
  }

  // The share of each side that ends in a flagged node.
  flaggedShares(isFlagged) {
    return this.sides.map(({ self: { weight }, total }) => {
      let sum = 0;
      for (let node = 0; node < weight.length; node++) if (isFlagged[node]) sum += weight[node];
      return sum && sum / total.weight[0];
    });
  }
}
