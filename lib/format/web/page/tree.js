// A call tree in flat arrays. Nodes come depth first, so a subtree is the run from a node to its end.
"use strict";
/* exported Tree, withoutFunctions */

class Tree {
  constructor(depths, functionOf) {
    const n = this.n = depths.length, path = [];
    this.depths = Uint32Array.from(depths);
    this.functionOf = Uint32Array.from(functionOf);
    this.parent = new Uint32Array(n);
    this.end = new Uint32Array(n).fill(n);
    for (let node = 0; node < n; node++) {
      while (path.length > depths[node]) this.end[path.pop()] = node;
      this.parent[node] = node && path[path.length - 1];
      path.push(node);
    }
  }

  // A recursive function counts once in a stack: where it is outermost.
  flagOutermost(nFunctions) {
    const flags = new Uint8Array(this.n), coveredUntil = new Uint32Array(nFunctions);
    for (let node = 0; node < this.n; node++) {
      if (node < coveredUntil[this.functionOf[node]]) continue;
      flags[node] = 1;
      coveredUntil[this.functionOf[node]] = this.end[node];
    }
    return flags;
  }

  // Those of some nodes, in order, that lie below none of the others.
  outermostOf(nodes) {
    let coveredUntil = 0;
    return nodes.filter((node) => node >= coveredUntil && (coveredUntil = this.end[node]));
  }
}

// The tree in which some functions count in their callers, and the new place of each old node.
function withoutFunctions(tree, functions, isLeftOut) {
  const order = functions.slice().sort((a, b) => (a.name > b.name) - (a.name < b.name)), ranks = [];
  order.forEach(({ id }, rank) => { ranks[id] = rank; });
  const rankOf = (node) => ranks[tree.functionOf[node]], leftOut = functions.map(isLeftOut);
  const depths = [], functionOf = [], places = new Uint32Array(tree.n);
  for (const pending = [[0, [0]]]; pending.length;) {
    const [depth, nodes] = pending.pop(), callees = [];
    functionOf.push(tree.functionOf[nodes[0]]);
    for (const node of nodes) {
      places[node] = depths.length;
      for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) {
        (leftOut[tree.functionOf[child]] ? nodes : callees).push(child);
      }
    }
    depths.push(depth);
    callees.sort((a, b) => rankOf(b) - rankOf(a)).forEach((node, i) => {
      if (!i || rankOf(node) !== rankOf(callees[i - 1])) pending.push([depth + 1, []]);
      pending[pending.length - 1][1].push(node);
    });
  }
  return { tree: new Tree(depths, functionOf), places };
}
