// Two objectives against each other: the population on its way to the run's front.

View.kinds.front = class extends DotView {
  get colouring() {
    return this.state.solutionColouring;
  }

  get fields() {
    return this.state.objectives.map((k) => this.run.fields[k]);
  }

  /** The front and the population are both in view, however far apart they are. */
  wholeBounds() {
    const rows = [...this.run.solutions, ...this.run.population(this.state.frame)];
    return this.fields.map((field) => extent(rows.map((row) => field.at(row))));
  }

  /** The axis of one of the two objectives, between these pixels. */
  axis(k, pixels) {
    this.centre[k] = (pixels[0] + pixels[1]) / 2;
    this.unit[k] = Math.abs(pixels[1] - pixels[0]);
    const fitted = makeAxis(this.bounds()[k], pixels, { margin: 0.06 });
    const seenAt = (pixel) => fitted.invert(this.centre[k] + (pixel - this.middle[k]) / this.zoom);
    return makeAxis(pixels.map(seenAt), pixels);
  }

  draw(density) {
    const { surface, run, fields } = this;
    const { frame, objectives } = this.state;
    surface.clear(density);
    const [right, top, bottom] = [surface.width - 12, 38, surface.height - 38];
    const yAxis = this.axis(1, [bottom, top]);
    const yTicks = yAxis.ticks(6);
    const left = 32 + Math.max(20, ...yTicks.map(({ label }) => surface.widthOf(label)));
    const xAxis = this.axis(0, [left, right]);
    const place = (rows) => ({
      rows,
      x: Float32Array.from(rows, (row) => xAxis.place(fields[0].at(row))),
      y: Float32Array.from(rows, (row) => yAxis.place(fields[1].at(row))),
    });

    for (const { value } of yTicks)
      surface.line(left, yAxis.place(value), right, yAxis.place(value), theme.grid);
    const alpha = this.state.brushed ? 0.2 : 1;
    const population = run.population(frame);
    const ring = { radius: radiusFor(population.length, 5.5, 2), style: "hollow" };
    surface.dots(place(population), { colour: theme.muted, alpha: 0.5 * alpha, ...ring });
    const radius = radiusFor(run.solutions.length, 4, 1.8);
    const last = run.lastBorn(frame);
    surface.dots(place(run.solutions.filter((row) => row > last)), { colour: theme.grey, radius });
    this.drawRows(place(run.solutions.filter((row) => row <= last)), radius, alpha);
    this.drawPicked(place);
    this.drawBest(place([run.best(frame)]));

    const [edgeX, edgeY] = [surface.width, surface.height];
    surface.polygon(
      { x: [-1, left, left, edgeX, edgeX, -1], y: [-1, -1, bottom, bottom, edgeY, edgeY] },
      theme.card,
      theme.card,
    );
    surface.line(left, bottom, right, bottom, theme.grey);
    for (const { value, label } of spacedTicks(xAxis, right - left)) {
      const x = Math.min(xAxis.place(value), edgeX - 2 - surface.widthOf(label) / 2);
      surface.text(label, x, bottom + 13);
    }
    for (const { value, label } of yTicks)
      surface.text(label, left - 6, yAxis.place(value), "right");
    const [xName, yName] = objectives.map((k) => run.objectiveLabels[k]);
    surface.text(xName, (left + right) / 2, surface.height - 9);
    surface.text(yName, 13, (top + bottom) / 2, "center", -Math.PI / 2);
  }

  /** Ancestors would bury the front, and the maps show them. */
  drawAncestors() {}
};
