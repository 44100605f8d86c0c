// An individual's ancestors.

/** Flags for an item of a table of parents and for all its ancestors. */
function reachedFrom(start, parents, ends) {
  const reached = new Uint8Array(start + 1);
  reached[start] = 1;
  for (let child = start; child > 0; child--) {
    if (!reached[child]) continue;
    for (let k = ends[child - 1]; k < ends[child]; k++)
      if (parents[k] >= 0) reached[parents[k]] = 1;
  }
  return reached;
}

class Ancestry {
  /** `count` is of all recorded ancestors, or null if the page cannot tell. `rows` are shown. */
  constructor(run, row) {
    // A parent that is not shown gives way to an ancestor that is, or to -1.
    const forebears = run.standIns ?? run.parents;
    const id = run.ids[row];
    const reached = run.pedigree
      ? reachedFrom(id, run.pedigree, run.pedigreeEnd)
      : reachedFrom(row, forebears, run.parentsEnd);
    const [rows, children, links] = [[], [], []];
    for (let child = 0; child <= row; child++) {
      if (!reached[run.pedigree ? run.ids[child] : child]) continue;
      if (child !== row) rows.push(child);
      for (let k = run.parentsEnd[child - 1] ?? 0; k < run.parentsEnd[child]; k++) {
        if (forebears[k] < 0) continue;
        children.push(child);
        links.push(child, forebears[k]);
      }
    }
    const isWhole = run.pedigree || !run.standIns || !run.parentIds(row).length;
    const count = isWhole ? reached.reduce((sum, flag) => sum + flag, -1) : run.ancestorCounts[id];
    Object.assign(this, { row, children, count: count ?? null });
    Object.assign(this, { rows: Int32Array.from(rows), links: Int32Array.from(links) });
  }

  /** The ancestors up to a row, and the child and parent of each link between them, in pairs. */
  upTo(last) {
    return {
      rows: this.rows.subarray(0, lastAtMost(this.rows, last) + 1),
      links: this.links.subarray(0, 2 * (lastAtMost(this.children, last) + 1)),
    };
  }
}
