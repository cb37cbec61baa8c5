// The trees that the graph shows. A frame merges nodes of the profile, and finds its children only
// when it is wide enough to draw, so that a view of a huge profile costs little.
"use strict";
/* global identityOf */
/* exported flameTree, invertedTree, peekTrees, lineage, pathOf, followPath */

// `nodes` are the places in the profile that the frame stands for. Each brings the cost of the node
// at the same index of `origins`: itself on the way to callees, and where it began on the way up.
class Frame {
  constructor(walk, parent, id, nodes, origins) {
    Object.assign(this, { walk, parent, nodes, origins });
    this.of = walk.costs.profile.functions[id];
    this.depth = parent ? parent.depth + 1 : 0;
    this.size = 0;
    // As in neighbours.c, a stack counts once for a call, however often recursion repeats it.
    const counted = this.counted = walk.chosen ? walk.costs.profile.tree.outermostOf(origins) : origins;
    const sizes = walk.costs.sizes[walk.part];
    for (let i = 0; i < counted.length; i++) this.size += sizes[counted[i]];
  }

  get total() {
    return this.knownTotal || (this.knownTotal = this.walk.costs.sum(this.walk.part, this.counted));
  }

  // Only on the way to callees does a frame have a cost of its own.
  get self() {
    return this.leadsToCallees ? this.walk.costs.sum("self", this.nodes) : null;
  }

  get leadsToCallees() {
    return this.walk.step === toCallees;
  }

  // The chosen function once more. What lies beyond it is shown at the root.
  get isRecursion() {
    return Boolean(this.parent && this.walk.chosen) && this.of.member === this.walk.chosen.member;
  }

  get children() {
    if (this.knownChildren) return this.knownChildren;
    this.knownChildren = this.isRecursion ? [] : groupByFunction(this, ...this.walk.step(this));
    if (this.walk.bySize) this.knownChildren.sort((a, b) => b.size - a.size);
    return this.knownChildren;
  }
}

function groupByFunction(parent, nodes, origins) {
  const { functionOf } = parent.walk.costs.profile.tree, { slots } = parent.walk;
  const ids = [], starts = [0];
  for (let i = 0; i < nodes.length; i++) if (slots[functionOf[nodes[i]]]++ === 0) ids.push(functionOf[nodes[i]]);
  ids.forEach((id, i) => {
    starts.push(starts[i] + slots[id]);
    slots[id] = starts[i];
  });
  const sortedNodes = new Uint32Array(nodes.length), sortedOrigins = new Uint32Array(nodes.length);
  for (let i = 0; i < nodes.length; i++) {
    const slot = slots[functionOf[nodes[i]]]++;
    sortedNodes[slot] = nodes[i];
    sortedOrigins[slot] = origins[i];
  }
  return ids.map((id, i) => {
    slots[id] = 0;
    const [from, to] = [starts[i], starts[i + 1]];
    return new Frame(parent.walk, parent, id, sortedNodes.subarray(from, to), sortedOrigins.subarray(from, to));
  });
}

function toCallees({ walk: { costs, chosen }, nodes }) {
  const { end } = costs.profile.tree, sizes = costs.sizes.total, callees = [];
  for (const node of nodes) {
    for (let child = node + 1; child < end[node]; child = end[child]) if (sizes[child]) callees.push(child);
  }
  const sorted = chosen ? Uint32Array.from(callees).sort() : callees;
  return [sorted, sorted];
}

function toCallers({ walk: { costs }, nodes, origins }) {
  const { parent } = costs.profile.tree;
  const callers = new Uint32Array(nodes.length), kept = new Uint32Array(nodes.length);
  let n = 0;
  for (let i = 0; i < nodes.length; i++) {
    if (!parent[nodes[i]]) continue;
    callers[n] = parent[nodes[i]];
    kept[n++] = origins[i];
  }
  return [callers.subarray(0, n), kept.subarray(0, n)];
}

function newRoot(costs, walk, id, nodes) {
  const slots = new Uint32Array(costs.profile.functions.length); // zero between uses
  return new Frame({ costs, slots, part: "total", ...walk }, null, id, nodes, nodes);
}

function nodesWhere(costs, test) {
  const nodes = new Uint32Array(costs.profile.tree.n);
  let n = 0;
  for (let node = 0; node < nodes.length; node++) if (test(node)) nodes[n++] = node;
  return nodes.slice(0, n);
}

function flameTree(costs) {
  return newRoot(costs, { step: toCallees }, 0, [0]);
}

// Each function where samples landed, and below it its callers: of the stacks through one node.
function invertedTree(costs, through) {
  const step = (frame) => (frame.parent ? toCallers(frame) : [frame.nodes, frame.origins]);
  const end = costs.profile.tree.end[through];
  const leaves = nodesWhere(costs, (node) => costs.sizes.self[node] && node >= through && node < end);
  return newRoot(costs, { step, part: "self", bySize: true }, 0, leaves);
}

// The callees and the callers of one function, wherever it was called or inlined.
function peekTrees(costs, chosen) {
  const { functions, tree: { functionOf } } = costs.profile;
  const isIt = Uint8Array.from(functions, ({ member }) => member === chosen.member);
  const nodes = nodesWhere(costs, (node) => node && isIt[functionOf[node]] && costs.sizes.total[node]);
  return [toCallees, toCallers].map((step) => newRoot(costs, { step, chosen, bySize: true }, chosen.id, nodes));
}

function lineage(frame) {
  const frames = [];
  for (; frame; frame = frame.parent) frames.push(frame);
  return frames.reverse();
}

// The way from a root to a frame, which leads to its like in another tree.
function pathOf(frame) {
  return lineage(frame).slice(1).map(({ of }) => identityOf(of));
}

// The frame at the end of a path, or as far along it as there are samples.
function followPath(root, path) {
  let frame = root;
  for (const identity of path.filter((identity) => root.walk.costs.profile.canShow(identity))) {
    const child = frame.children.find(({ of }) => identityOf(of) === identity);
    if (!child) return { frame, isShort: true };
    frame = child;
  }
  return { frame, isShort: false };
}
