// The samples of a view that pass the filters, in a tree with a level for each label to group by.
"use strict";
/* global Tree, withoutFunctions */
/* exported Profile, identityOf */

// A short name for a function that is the same in every view, for the address of a zoom.
function identityOf(of) {
  if (!of.identity) {
    let hash = 0;
    for (const character of `${of.kind} ${of.file} ${of.spellings ? of.spellings[0] : of.name}`) {
      hash = (hash * 65599 + character.codePointAt(0)) % 60466169;
    }
    of.identity = hash.toString(36);
  }
  return of.identity;
}

function compareLists(a, b) {
  const i = a.findIndex((value, i) => value !== b[i]);
  return i < 0 ? 0 : a[i] < b[i] ? -1 : 1;
}

// The groups, each a list of values, in order; and the group of each row of labels, or -1.
function findGroups(labels, by, filters) {
  const columns = by.map((key) => labels.column(key).map((value) => labels.shown(value)));
  const tests = filters.map(([key, value]) => labels.column(key).map((other) => other === value));
  const valuesOf = (row) => columns.map((column) => column[row]);
  const rows = Array.from({ length: labels.nRows }, (_, row) => ({ row, values: valuesOf(row) }))
    .filter(({ row }) => tests.every((passes) => passes[row])).sort((a, b) => compareLists(a.values, b.values));
  const groups = [], groupOf = new Int32Array(labels.nRows).fill(-1);
  for (const { row, values } of rows) {
    if (!groups.length || compareLists(values, groups[groups.length - 1])) groups.push(values);
    groupOf[row] = groups.length - 1;
  }
  return { groups, groupOf };
}

// The samples that are in some group, and for each group the indexes of its own among them.
function splitSamples(samples, groupOf, nGroups) {
  const kept = [], members = Array.from({ length: nGroups }, () => []);
  for (let i = 0; i < samples.rows.length; i++) {
    if (groupOf[samples.rows[i]] >= 0) members[groupOf[samples.rows[i]]].push(kept.push(i) - 1);
  }
  const take = (column) => {
    const taken = new column.constructor(kept.length);
    for (let i = 0; i < kept.length; i++) taken[i] = column[kept[i]];
    return taken;
  };
  const { coveredNs, cells, nodes, counts, weights } = samples;
  return { coveredNs, members, cells: take(cells), nodes: take(nodes), counts: take(counts), weights: take(weights) };
}

class Profile {
  constructor(view, by, filters, hidesInlined) {
    const { groups, groupOf } = findGroups(view.labels, by, filters), isInlined = ({ kind }) => kind === "inlined";
    Object.assign(this, { view, functions: view.functions.slice(), groupIds: new Map() });
    this.sides = view.sides.map((samples) => splitSamples(samples, groupOf, groups.length));
    this.hidesInlined = hidesInlined && view.functions.some(isInlined);
    if (this.hidesInlined) {
      view.plain = view.plain || withoutFunctions(view.tree, view.functions, isInlined);
      for (const side of this.sides) side.nodes = side.nodes.map((node) => view.plain.places[node]);
    }
    this.tree = this.groupTree(this.hidesInlined ? view.plain.tree : view.tree, groups);
    this.isOutermost = this.tree.flagOutermost(this.functions.length);
  }

  groupFunction(name) {
    if (!this.groupIds.has(name)) {
      const id = this.functions.length;
      this.groupIds.set(name, id);
      this.functions.push({ id, name, label: name, file: "", kind: "group", member: -id });
    }
    return this.groupIds.get(name);
  }

  // Each group gets a copy of the nodes that its samples use, and the samples move there.
  groupTree(source, groups) {
    const depths = [0], functionOf = [0], usedBy = new Int32Array(source.n).fill(-1), places = new Uint32Array(source.n);
    groups.forEach((values, group) => {
      const shared = group ? values.findIndex((value, i) => value !== groups[group - 1][i]) : 0, used = [];
      for (let level = shared; level < values.length; level++) {
        depths.push(level + 1);
        functionOf.push(this.groupFunction(values[level]));
      }
      places[0] = depths.length - 1;
      for (const { members, nodes } of this.sides) {
        for (const i of members[group]) {
          for (let node = nodes[i]; node && usedBy[node] !== group; node = source.parent[node]) {
            usedBy[node] = group;
            used.push(node);
          }
        }
      }
      for (const node of Uint32Array.from(used).sort()) {
        places[node] = depths.push(source.depths[node] + values.length) - 1;
        functionOf.push(source.functionOf[node]);
      }
      for (const { members, nodes } of this.sides) for (const i of members[group]) nodes[i] = places[nodes[i]];
    });
    return new Tree(depths, functionOf);
  }

  get main() {
    return this.sides[this.sides.length - 1];
  }

  // Whether the function of an identity can be in the tree at all, whatever the range and the filters.
  canShow(identity) {
    this.identities = this.identities ||
      new Set(this.functions.filter(({ kind }) => kind !== "inlined" || !this.hidesInlined).map(identityOf));
    return this.identities.has(identity);
  }
}
