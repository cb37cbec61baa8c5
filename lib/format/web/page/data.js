// The page's data, from page.c: what it is about, and then a block for each view, read when needed.
"use strict";
/* global Tree */
/* exported readAbout, readView, fullName */

async function readBlock(index) {
  const text = atob(document.querySelectorAll("script[type='text/plain']")[index].textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new window.DecompressionStream("gzip"))).json();
}

function readAbout() {
  return readBlock(0);
}

// Columns of samples, in order of time. A sample's row is that of its labels.
function readSamples({ coveredNs, cellSteps, nodes, rows, counts, weights }) {
  const cells = Float64Array.from(cellSteps);
  for (let i = 1; i < cells.length; i++) cells[i] += cells[i - 1];
  return {
    coveredNs, cells, nodes: Uint32Array.from(nodes), rows: Uint32Array.from(rows),
    counts: Float64Array.from(counts), weights: Float64Array.from(weights),
  };
}

// The label is for a graph, which has the program above it. Functions of one member are one to peek.
function readFunction([name, file, kind, member, spellings, labelAt], id) {
  const label = spellings && kind !== "inlined" ? spellings[labelAt] : name;
  return { id, name, label, file, kind, member: spellings ? member : -id, spellings };
}

// A name that no other function has.
function fullName(of) {
  return of.spellings ? of.spellings[of.spellings.length - 1] : of.name;
}

class Labels {
  constructor({ keys, values, cells, nRows }) {
    Object.assign(this, { allKeys: keys, cells, nRows, values: values.map(([value]) => value) });
    this.shortNames = new Map(values.filter((entry) => entry.length > 1));
    this.keys = keys.filter((key) => this.column(key).some(Boolean));
  }

  // The value of a key in each row, and "" where there is none.
  column(key) {
    const index = this.allKeys.indexOf(key), width = this.allKeys.length;
    return Array.from({ length: this.nRows }, (_, row) => (index < 0 ? "" : this.values[this.cells[row * width + index]]));
  }

  shown(value) {
    return this.shortNames.get(value) || value;
  }
}

// One event, with the program's frames or all of them.
async function readView(about, index) {
  const { functions, depths, functionOf, labels, main, base, ...rest } = await readBlock(index + 1);
  return {
    ...about.views[index], ...rest, functions: functions.map(readFunction),
    tree: new Tree(depths, functionOf), labels: new Labels(labels), sides: [base, main].filter(Boolean).map(readSamples),
  };
}
