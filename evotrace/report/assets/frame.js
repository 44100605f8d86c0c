// One generation on the map, with its history.

View.kinds.frame = class extends DotView {
  draw(density) {
    const { surface, run } = this;
    const { map, frame, layers } = this.state;
    surface.clear(density);
    const { midX, midY } = this.bounds();
    const fitted = this.scaleFor(this.bounds());
    Object.assign(this, {
      centre: [surface.width / 2, surface.height / 2],
      unit: [fitted, fitted],
    });
    const scale = this.zoom * fitted;
    const [shiftX, shiftY] = [this.middle[0] - midX * scale, this.middle[1] + midY * scale];
    this.plane = { x: map.x, y: map.y, scaleX: scale, scaleY: -scale, shiftX, shiftY };

    const unit = map.unit || 1;
    const step = roundStep((50 / scale) * unit);
    const cell = (step / unit) * scale;
    this.drawGrid(cell);
    const radius = radiusFor(run.population(frame).length, surface.width < 450 ? 4.4 : 5.4, 1.3);
    this.drawHistory(radius);
    if (layers.lines && !this.isFaded) this.drawParentage(radius);
    this.drawPopulation(radius);
    this.drawPicked((rows) => this.place(rows));
    if (layers.best) this.drawBest(this.place(run.trail.subarray(...this.trailSpan())));
    if (map.unit) {
      const y = surface.height - 14;
      surface.path({ x: [14, 14, 14 + cell, 14 + cell], y: [y - 4, y, y, y - 4] }, theme.muted);
      surface.text(`distance ${formatNumber(step)}`, 22 + cell, y - 1, "left");
    }
    surface.text(
      `generation ${formatNumber(run.generations[frame])}`,
      surface.width - 12,
      surface.height - 15,
      "right",
    );
  }

  scaleFor({ width, height }) {
    return Math.min((this.surface.width - 44) / width, (this.surface.height - 72) / height);
  }

  /** Zoom and pan so that the current population fills the view. */
  fit() {
    const whole = (this.held = this.wholeBounds());
    const box = boxAround(this.state.map, this.run.population(this.state.frame));
    this.zoom = clamp((0.9 * this.scaleFor(box)) / this.scaleFor(whole), 1, MOST_ZOOM);
    this.panned = [(whole.midX - box.midX) * this.zoom, (box.midY - whole.midY) * this.zoom];
  }

  /** Screen positions of rows. */
  place(rows) {
    const { x: planeX, y: planeY, scaleX, scaleY, shiftX, shiftY } = this.plane;
    const x = new Float32Array(rows.length);
    const y = new Float32Array(rows.length);
    for (let i = 0; i < rows.length; i++) {
      x[i] = planeX[rows[i]] * scaleX + shiftX;
      y[i] = planeY[rows[i]] * scaleY + shiftY;
    }
    return { rows, x, y };
  }

  drawGrid(cell) {
    const { surface, plane } = this;
    if (!(cell > 10)) return;
    for (let x = plane.shiftX % cell; x < surface.width; x += cell) {
      surface.line(Math.round(x) + 0.5, 0, Math.round(x) + 0.5, surface.height, theme.grid);
    }
    for (let y = plane.shiftY % cell; y < surface.height; y += cell) {
      surface.line(0, Math.round(y) + 0.5, surface.width, Math.round(y) + 0.5, theme.grid);
    }
  }

  drawPopulation(radius) {
    const { run, surface } = this;
    const { frame, colouring: colour, layers } = this.state;
    const alpha = this.isFaded ? 0.3 : 1;
    if (layers.rejected) {
      const look = { colour, radius: radius * 0.85, alpha, style: "hollow" };
      surface.dots(this.place(run.rejectedIn(frame)), look);
    }
    const rows = run.population(frame).slice();
    if (colour.ticks.length) rows.sort((a, b) => colour.levels[b] - colour.levels[a]);
    this.drawRows(this.place(rows), radius, alpha);
  }

  drawHistory(radius) {
    const { run } = this;
    const { map, frame, history, colouring } = this.state;
    if (history === "none" || frame === map.firstFrame) return;
    const [reach, look] = history.split("-");
    let rows = run.population(reach === "all" ? map.firstFrame : frame - 1, frame - 1);
    if (reach === "all") {
      const seen = new Uint8Array(run.size);
      rows = rows.filter((row) => !seen[row] && (seen[row] = 1));
      radius = Math.min(radius, radiusFor(run.size / 12, radius, 1.1));
    }
    const looks = {
      grey: { colour: theme.grey, radius, alpha: 0.75 },
      small: { colour: colouring, radius: radius / 2, alpha: 1 },
      transparent: {
        colour: colouring,
        radius,
        alpha: reach === "all" && run.size > 1000 ? 0.2 : 0.3,
      },
    };
    const alpha = looks[look].alpha * (this.isFaded ? 0.35 : 1);
    this.surface.dots(this.place(rows), { ...looks[look], alpha });
  }

  /** Join those born in this generation to their parents. */
  drawParentage(radius) {
    const { run } = this;
    const { frame, layers } = this.state;
    const links = [];
    for (const row of [
      ...run.population(frame),
      ...(layers.rejected ? run.rejectedIn(frame) : []),
    ]) {
      if (run.born[row] !== run.generations[frame]) continue;
      for (const id of run.parentIds(row)) if (run.rowOf(id) >= 0) links.push(row, run.rowOf(id));
    }
    const strength = clamp(7 / Math.sqrt(links.length), 0.08, 0.55);
    this.surface.segments(this.place(links), theme.muted, strength, Math.min(1, radius / 3));
  }
};
