// The archive's heat map, from what _archive.py wrote. A spot is a cell, or several that are joined.

const archiveData = JSON.parse(document.getElementById("archive-data")?.textContent ?? "null");
for (const [name, packed] of Object.entries(archiveData?.arrays ?? {})) {
  archiveData[name] = await unpack(packed);
}

/** One pair of measures through the frames. */
class ArchivePictures {
  constructor(k) {
    Object.assign(this, archiveData.maps[k]);
    for (const name of ["spots", "ends", "ids", "levels", "places"])
      this[name] = archiveData[`${name} ${k}`];
    const [facts, edges, rasters] = ["layouts", "edges", "rasters"].map(
      (name) => archiveData[`${name} ${k}`],
    );
    let [edge, pixel] = [0, 0];
    this.layouts = Array.from({ length: facts.length / 5 }, (_, at) => {
      const [first, rows, columns, count, hasRaster] = facts.subarray(5 * at, 5 * at + 5);
      const [x, y] = [columns, rows].map((size) => edges.subarray(edge, (edge += size + 1)));
      const raster = hasRaster ? rasters.subarray(pixel, (pixel += rows * columns)) : null;
      return { first, rows, columns, count, x, y, raster };
    });
  }

  /** A frame's layout, and for each spot the change that last set it, or -1 if it is empty. */
  at(frame) {
    const layout = this.layouts.findLast(({ first }) => first <= frame);
    const changes = new Int32Array(layout.count).fill(-1);
    for (let k = this.ends[layout.first - 1] ?? 0; k < this.ends[frame]; k++)
      changes[this.spots[k]] = this.ids[k] < 0 ? -1 : k;
    return { ...layout, changes };
  }
}

View.kinds.archive = class extends View {
  maps = archiveData.maps.map((_, k) => new ArchivePictures(k));

  get colouring() {
    const { palettes, colouring } = archiveData;
    return { ...colouring, palette: palettes.subarray(theme.isDark ? palettes.length / 2 : 0) };
  }

  listen({ hover, click }) {
    const canvas = this.element;
    const point = (event) => {
      const dot = this.eliteAt(...pointerAt(event, canvas));
      // One that the page has left out has only its id, and a click on that says so.
      if (dot?.row < 0) canvas.dataset.id = dot.id;
      else delete canvas.dataset.id;
      canvas.title = dot?.row < 0 ? `Individual ${dot.id}` : "";
      return dot?.row >= 0 ? dot : null;
    };
    canvas.onpointermove = (event) => event.pointerType === "touch" || hover(point(event));
    canvas.onpointerleave = () => hover(null);
    canvas.onclick = (event) => click(point(event));
  }

  /** The change that is shown at a column and a row, or -1. */
  changeAt(column, row) {
    const { rows, columns, raster, changes } = this.picture;
    if (column < 0 || row < 0 || column >= columns || row >= rows) return -1;
    return changes[raster ? raster[row * columns + column] : row * columns + column];
  }

  eliteAt(x, y) {
    const { picture, axes, map, run } = this;
    if (!picture) return null;
    const change = this.changeAt(
      lastAtMost(picture.x, axes[0].invert(x)),
      lastAtMost(picture.y, axes[1].invert(y)),
    );
    const id = map.ids[change];
    return change < 0 ? null : { id, row: run.rowOf(id), x, y, overlapping: [] };
  }

  draw(density) {
    const { surface, run, state } = this;
    const generation = run.generations[state.frame];
    const frame = Math.max(0, lastAtMost(archiveData.generations, generation));
    const map = (this.map = this.maps[byId("archive-measures")?.value ?? 0]);
    this.picture = map.at(frame);
    const shown = element("b", {}, `Generation ${formatNumber(archiveData.generations[frame])}`);
    byId("archive-status").replaceChildren(shown, ` ${archiveData.summaries[frame]}`);
    byId("archive-key").replaceChildren(...colourKey(this.colouring, run.ramp));

    surface.clear(density);
    const [right, top, bottom] = [surface.width - 16, 8, surface.height - 40];
    const yAxis = makeAxis(map.limits[1] ?? [0, 1], [bottom, top]);
    const yTicks = map.limits[1] ? this.ticks(1, yAxis.ticks(6), (bottom - top) / 18) : [];
    const left = 32 + Math.max(0, ...yTicks.map(({ label }) => surface.widthOf(label)));
    const xAxis = makeAxis(map.limits[0], [left, right]);
    this.axes = [xAxis, yAxis];
    this.drawSpots([left, top, right, bottom]);
    const corners = { x: [left, right, right, left, left], y: [top, top, bottom, bottom, top] };
    surface.path(corners, theme.grey);
    const xTicks = this.ticks(0, spacedTicks(xAxis, right - left), (right - left) / 70);
    for (const { value, label } of xTicks) {
      const x = Math.min(xAxis.place(value), surface.width - 2 - surface.widthOf(label) / 2);
      surface.text(label, x, bottom + 13);
    }
    for (const { value, label } of yTicks)
      surface.text(label, left - 6, yAxis.place(value), "right");
    surface.text(map.labels[0], (left + right) / 2, surface.height - 10);
    surface.text(map.labels[1] ?? "", 13, (top + bottom) / 2, "center", -Math.PI / 2);
    this.drawMarks([left, top, right, bottom]);
  }

  /** An axis's categories, as many as there is room for, or else its numbers. */
  ticks(axis, numbers, room) {
    const names = this.map.names[axis];
    if (!names) return numbers;
    const all = names.map((name, value) => ({ value, label: name.slice(0, 12) }));
    return all.filter(({ value }) => value % Math.ceil(names.length / room) === 0);
  }

  drawSpots(box) {
    const { surface, run, state, picture, axes, map } = this;
    const { palette } = this.colouring;
    const { density } = surface;
    const strengths = picture.changes.map((change) =>
      !state.brushed || state.isBrushed[run.rowOf(map.ids[change])] ? 256 : 40,
    );
    const [left, top, right, bottom] = box.map((at) => Math.round(at * density));
    const placeOf = (k, pixel) =>
      lastAtMost(k ? picture.y : picture.x, axes[k].invert((pixel + 0.5) / density));
    const columns = Int32Array.from({ length: right - left }, (_, x) => placeOf(0, left + x));
    surface.withPixels((pixels, width) => {
      for (let y = top; y < bottom; y++) {
        const row = placeOf(1, y);
        for (let x = left; x < right; x++) {
          const change = this.changeAt(columns[x - left], row);
          if (change < 0) continue;
          const at = 3 * map.levels[change];
          const redBlue = palette[at] | (palette[at + 2] << 16);
          const where = y * width + x;
          const strength = strengths[map.spots[change]];
          pixels[where] = blend(pixels[where], redBlue, palette[at + 1] << 8, strength);
        }
      }
    });
  }

  /** The best, and the selected one with the path that its first parents took. */
  drawMarks([left, top, right, bottom]) {
    const { surface, run, state, map } = this;
    const placeOf = (row) => {
      const [x, y] = [0, 1].map((k) => map.places[k * run.size + row] / archiveData.steps);
      if (x < 0 || y < 0) return this.spotOf(run.ids[row]);
      return [left + x * (right - left), bottom + y * (top - bottom)];
    };
    const last = run.lastBorn(state.frame);
    const line = [];
    for (let row = state.selection?.row ?? -1; row >= 0; row = this.firstParent(row))
      if (row <= last) line.push(placeOf(row));
    const path = { x: line.map(([x]) => x), y: line.map(([, y]) => y) };
    surface.path(path, theme.card, 3.5, 0.9);
    surface.path(path, theme.ink, 1.4);
    if (this.picture.changes.some((change) => change >= 0))
      surface.triangle(...placeOf(run.best(state.frame)), theme.best);
    if (state.selection?.row <= last) surface.ring(...line[0], 8, theme.ink);
  }

  firstParent(row) {
    const { run } = this;
    if (!run.parentIds(row).length) return -1;
    return run.standIns?.[run.parentsEnd[row - 1] ?? 0] ?? run.rowOf(run.parentIds(row)[0]);
  }

  /** The middle of the spot that shows an individual whose measures have no place on the axes. */
  spotOf(id) {
    const { picture, axes, map } = this;
    const spot = picture.changes.findIndex((change) => map.ids[change] === id);
    if (spot < 0) return [NaN, NaN];
    const pixel = picture.raster?.indexOf(spot) ?? spot;
    const places = [pixel % picture.columns, Math.floor(pixel / picture.columns)];
    return [picture.x, picture.y].map((edges, k) =>
      axes[k].place((edges[places[k]] + edges[places[k] + 1]) / 2),
    );
  }
};
