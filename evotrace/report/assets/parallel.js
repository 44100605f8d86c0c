// Parallel coordinates of the listed individuals. A range dragged along an axis keeps those in it.

const MOST_LINES = { kept: 1000, faded: 400 };
const AXIS_SPACING = 58;

/** At most so many of the rows, evenly spaced. */
const sampleOf = (rows, most) =>
  rows.length <= most
    ? rows
    : Int32Array.from({ length: most }, (_, k) => rows[Math.floor((k * rows.length) / most)]);

View.kinds.parallel = class extends View {
  followsSlider = false;
  fields = this.run.fields.filter((field) => field.isAxis);

  get colouring() {
    return this.state.solutionColouring;
  }

  listen({ hover, click, brushed }) {
    const canvas = this.element;
    const pick = (event) => this.pick(...pointerAt(event, canvas));
    const leastWidth = `${AXIS_SPACING * this.fields.length + 40}px`;
    canvas.parentElement.style.setProperty("--least-width", leastWidth);
    canvas.onpointermove = (event) => hover(event.pointerType === "touch" ? null : pick(event));
    canvas.onpointerleave = () => hover(null);
    canvas.onclick = (event) => click(pick(event));
    // Each axis has a handle of its own, so that a finger elsewhere still scrolls the page.
    this.handles = this.fields.map((field, k) => {
      const handle = element("div", { className: "handle", title: field.name });
      const { brushes } = this.state;
      let start = null;
      handle.onpointerdown = (event) => {
        handle.setPointerCapture(event.pointerId);
        start = pointerAt(event, canvas)[1];
      };
      handle.onpointermove = (event) => {
        const y = pointerAt(event, canvas)[1];
        if (start === null || Math.abs(y - start) < CLICK_SLACK) return;
        brushes.set(
          field,
          [Math.max(y, start), Math.min(y, start)].map((at) => this.valueAt(k, at)),
        );
        brushed();
      };
      handle.onpointerup = (event) => {
        const isClick = Math.abs(pointerAt(event, canvas)[1] - start) < CLICK_SLACK;
        if (isClick && brushes.delete(field)) brushed();
        start = null;
      };
      handle.onpointercancel = () => (start = null);
      return canvas.parentElement.appendChild(handle);
    });
  }

  /** A range that is dragged past an end of its axis is open there. */
  valueAt(k, y) {
    return y > this.bottom ? -Infinity : y < this.top ? Infinity : this.axes[k].invert(y);
  }

  /** Each axis's ends, and whether it is logarithmic. */
  scales() {
    const { rows, layers } = this.state;
    if (this.scaled?.rows === rows && this.scaled.fitted === layers.fitted) return this.scaled.all;
    const all = this.fields.map((field) => {
      const values = Float64Array.from(rows, (row) => field.at(row));
      const ends = extent(field.log ? values.filter((value) => value > 0) : values);
      const whole = field.isCategorical ? [0, field.labels.length - 1] : field.extent;
      const range = whole && !layers.fitted ? extent([...ends, ...whole]) : ends;
      const crowded = values.filter((value) => value < range[1] / 50).length;
      const isWide = field.role !== "variable" && range[0] > 0 && crowded > 0.7 * values.length;
      return { range, log: (field.log && range[0] > 0) || isWide };
    });
    this.scaled = { rows, fitted: layers.fitted, all };
    return all;
  }

  /** Where a row crosses an axis. One without a value passes below it. */
  heightOf(row, k) {
    const value = this.fields[k].at(row);
    if (Number.isNaN(value)) return this.bottom + 24;
    return clamp(this.axes[k].place(value), this.top - 8, this.bottom + 8);
  }

  /** The rows' lines as segments. */
  place(lines) {
    const count = 2 * (this.xs.length - 1) * lines.length;
    const [rows, x, y] = [Int32Array, Float32Array, Float32Array].map((Type) => new Type(count));
    let at = 0;
    for (const row of lines) {
      for (let end = 1; end < 2 * this.xs.length - 1; end++, at++) {
        rows[at] = row;
        x[at] = this.xs[end >> 1];
        y[at] = this.heightOf(row, end >> 1);
      }
    }
    return { rows, x, y };
  }

  draw(density) {
    const { surface, fields, colouring } = this;
    const { rows, brushed, selection } = this.state;
    surface.clear(density);
    Object.assign(this, { top: 62, bottom: surface.height - 30 });
    const spacing = (surface.width - 84) / (fields.length - 1);
    this.xs = fields.map((_, k) => 42 + k * spacing);
    const scales = this.scales();
    this.axes = scales.map(({ range, log }) => makeAxis(range, [this.bottom, this.top], { log }));

    if (brushed) surface.segments(this.place(sampleOf(rows, MOST_LINES.faded)), theme.grey, 0.25);
    this.drawn = sampleOf(brushed ?? rows, MOST_LINES.kept).slice();
    if (colouring.ticks.length)
      this.drawn.sort((a, b) => colouring.levels[b] - colouring.levels[a]);
    const strength = clamp(5 / Math.sqrt(this.drawn.length), 0.16, 0.85);
    surface.segments(this.place(this.drawn), colouring, strength * (selection ? 0.6 : 1), 1.2);
    if (selection && this.run.isDetailed[selection.row]) {
      const line = this.place([selection.row]);
      surface.path(line, theme.card, 5);
      surface.path(line, theme.ink, 2.2);
    }
    fields.forEach((_, k) => this.drawAxis(k, scales[k], spacing));
  }

  drawAxis(k, { range: [low, high], log }, spacing) {
    const { surface, top, bottom } = this;
    const [field, axis, x] = [this.fields[k], this.axes[k], this.xs[k]];
    const fitted = (text, room) => {
      let kept = text.length;
      const cut = () => (kept < text.length ? `${text.slice(0, kept)}…` : text);
      for (kept = Math.min(kept, 60); kept > 1 && surface.widthOf(cut()) > room;) kept--;
      return cut();
    };
    this.handles[k].style.cssText = `left:${x}px;top:${top - 14}px;height:${bottom - top + 28}px`;
    surface.line(x, top, x, bottom, theme.muted);
    // Names take turns on two lines where they would collide.
    const isTight = this.fields.some(({ name }) => surface.widthOf(name) > spacing - 6);
    const name = fitted(field.name, (isTight ? 2 : 1) * spacing - 8);
    const half = surface.widthOf(name) / 2 + 2;
    const y = isTight && k % 2 ? 16 : 31;
    surface.text(name, clamp(x, half, surface.width - half), y, "center", 0, theme.ink);
    if (field.isCategorical) {
      const step = Math.ceil(((high - low + 1) * 16) / (bottom - top));
      for (let code = low; code <= high; code += step) {
        surface.text(
          fitted(field.labels[code] ?? "", spacing - 6),
          x,
          axis.place(code) + 12 * (low < high) * ((code === low) - (code === high)),
          "center",
          0,
          theme.ink,
        );
      }
    } else if (low === high) {
      surface.text(formatNumber(low), x, axis.place(low));
    } else {
      const size = Math.max(Math.abs(low), Math.abs(high));
      const digits = clamp(Math.ceil(Math.log10(size / (high - low))) + 2, 3, 15);
      const label = (value) => fitted(formatNumber(value, digits), Math.min(spacing, 84) - 2);
      surface.text(label(high), x, top - 12);
      surface.text(label(low), x, bottom + 12);
      if (log) surface.text("log", x, bottom + 23);
    }
    const brush = this.state.brushes.get(field);
    if (!brush) return;
    const [from, to] = brush.map((value) => clamp(axis.place(value), top - 4, bottom + 4));
    const box = { x: [x - 7, x + 7, x + 7, x - 7], y: [from, from, to, to] };
    surface.polygon(box, `${theme.accent}40`, theme.accent, 1.5);
  }

  /** The drawn line that passes closest to a point, as a dot there. */
  pick(x, y) {
    const k = clamp(lastAtMost(this.xs, x), 0, this.xs.length - 2);
    const along = (x - this.xs[k]) / (this.xs[k + 1] - this.xs[k]);
    let [found, nearest] = [null, 10];
    for (const row of along >= 0 && along <= 1 ? this.drawn : []) {
      const height = this.heightOf(row, k) * (1 - along) + this.heightOf(row, k + 1) * along;
      if (Math.abs(height - y) > nearest) continue;
      [found, nearest] = [{ row, x, y: height, overlapping: [] }, Math.abs(height - y)];
    }
    return found;
  }
};
