// The generations up to the slider, stacked with the first at the bottom.

View.kinds.stack = class extends DotView {
  reset() {
    super.reset();
    Object.assign(this, { azimuth: 0.6, elevation: 0.33 });
  }

  drag(dx, dy) {
    this.azimuth += dx / 130;
    // From above, later generations are always nearer, so drawing in order needs no depth sort.
    this.elevation = clamp(this.elevation + dy / 160, 0, Math.PI / 2);
  }

  /** The screen position of map point (x, y) at generation g is a linear function of the three. */
  camera() {
    const { surface, azimuth, elevation } = this;
    const { map } = this.state;
    const { midX, midY, width, height } = this.bounds();
    const diagonal = Math.hypot(width, height);
    const tall = 0.82 * diagonal;
    const [rise, tilt] = [Math.cos(elevation), Math.sin(elevation)];
    const headroom = surface.width < 520 ? 30 : 6; // a narrow view has its buttons over the box
    const room = Math.min(
      (surface.width - 96) / diagonal,
      (surface.height - 20 - headroom) / (tall * rise + diagonal * tilt),
    );
    const scale = this.zoom * room;
    const [cos, sin] = [Math.cos(azimuth) * scale, Math.sin(azimuth) * scale];
    const [xx, xy, yx, yy] = [cos, -sin, -sin * tilt, -cos * tilt];
    const yg = -(tall * rise * scale) / Math.max(1, map.last - map.first);
    this.centre = [surface.width / 2 + 14, (surface.height + headroom) / 2];
    this.unit = [room, room];
    const x0 = this.middle[0] - xx * midX - xy * midY;
    const y0 = this.middle[1] - yx * midX - yy * midY - (yg * (map.first + map.last)) / 2;
    return { xx, xy, x0, yx, yy, yg, y0 };
  }

  /** Screen positions of `rows` of the coordinates, each at its generation. */
  lift(rows, generations, { x: mapX, y: mapY } = this.state.map) {
    const { xx, xy, x0, yx, yy, yg, y0 } = this.matrix;
    const x = new Float32Array(rows.length);
    const y = new Float32Array(rows.length);
    for (let i = 0; i < rows.length; i++) {
      x[i] = xx * mapX[rows[i]] + xy * mapY[rows[i]] + x0;
      y[i] = yx * mapX[rows[i]] + yy * mapY[rows[i]] + yg * generations[i] + y0;
    }
    return { rows, x, y };
  }

  /** The corners of the map's rectangle at a generation. */
  corners(generation) {
    const { midX, midY, width, height } = this.bounds();
    const x = [-1, 1, 1, -1].map((side) => midX + (side * width) / 2);
    const y = [-1, -1, 1, 1].map((side) => midY + (side * height) / 2);
    return this.lift([0, 1, 2, 3], Array(4).fill(generation), { x, y });
  }

  draw(density) {
    const { surface, run } = this;
    const { map, frame, colouring: colour, layers } = this.state;
    surface.clear(density);
    this.matrix = this.camera();
    this.drawBox();

    const count = run.population(map.firstFrame, map.lastFrame).length;
    const radius = radiusFor(count / 4, surface.width < 450 ? 3.6 : 4.6, 1);
    const style = radius > 2 ? "rimmed" : "solid";
    const layer = (values, ends, to) => {
      this.heights ??= new Map();
      if (!this.heights.has(values)) {
        const heights = new Int32Array(values.length);
        ends.forEach((end, k) => heights.fill(run.generations[k], ends[k - 1] ?? 0, end));
        this.heights.set(values, heights);
      }
      const part = (table) => stretch(table, ends, map.firstFrame, to);
      return this.lift(part(values), part(this.heights.get(values)));
    };
    if (layers.rejected && !this.isFaded) {
      surface.dots(layer(run.rejected, run.rejectedEnd, frame), {
        colour,
        radius,
        alpha: 0.5,
        style: "hollow",
      });
    }
    const look = this.isFaded
      ? { colour: theme.line, radius }
      : { colour, radius, alpha: 0.92, style };
    surface.dots(layer(run.members, run.membersEnd, frame), look);
    surface.polygon(this.corners(run.generations[frame]), `${theme.accent}0a`, `${theme.accent}80`);
    const births = (rows) => Int32Array.from(rows, (row) => Math.max(map.first, run.born[row]));
    this.drawPicked((rows) => this.lift(rows, births(rows)));
    if (layers.best) {
      const span = this.trailSpan();
      this.drawBest(this.lift(run.trail.subarray(...span), run.trailGenerations.subarray(...span)));
    }
  }

  /** The floor, the two far walls, and the generation axis up the leftmost edge. */
  drawBox() {
    const { surface } = this;
    const { first, last } = this.state.map;
    const [floor, roof] = [this.corners(first), this.corners(last)];
    surface.polygon(floor, theme.paper, theme.line);
    const middle = (floor.y[0] + floor.y[2]) / 2;
    const far = [0, 1, 2, 3].filter((k) => floor.y[k] + floor.y[(k + 1) % 4] <= 2 * middle + 1e-3);
    const left = floor.x.indexOf(Math.min(...floor.x));
    const rise = floor.y[0] - roof.y[0];
    if (rise < 40) return;
    for (const generation of roundTicks(first, last, clamp(rise / 42, 2, 8), 1)) {
      const { x, y } = this.corners(generation);
      for (const k of far) surface.line(x[k], y[k], x[(k + 1) % 4], y[(k + 1) % 4], theme.line);
      surface.text(formatNumber(generation), x[left] - 6, y[left], "right");
    }
    for (const k of new Set(far.flatMap((k) => [k, (k + 1) % 4]))) {
      surface.line(
        floor.x[k],
        floor.y[k],
        roof.x[k],
        roof.y[k],
        k === left ? theme.grey : theme.line,
      );
    }
    const x = Math.max(
      floor.x[left] - 20 - 6.3 * formatNumber(last).length,
      Math.min(7, floor.x[left] - 20),
    );
    surface.text("generation", x, floor.y[left] - rise / 2, "center", -Math.PI / 2);
  }
};
