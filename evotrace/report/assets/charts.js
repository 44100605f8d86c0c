// Line charts. Each `.chart` element holds its own data, and is redrawn to fit its width.

class LineChart {
  constructor(root) {
    Object.assign(this, JSON.parse(root.firstElementChild.textContent));
    this.overGenerations = this.xLabel === "generation";
    this.marked = null;
    this.values = this.lines.map(() => element("b"));
    const entries = this.lines.map((line, i) => {
      const stroke = element("i", { className: line.dots ? "swatch" : "stroke" });
      stroke.style[line.dots ? "background" : "color"] = line.colour;
      if (line.dashed) stroke.style.borderTopStyle = "dotted";
      return element("span", {}, stroke, line.label, " ", this.values[i]);
    });
    this.where = element("em");
    this.svg = svgElement("svg", { role: "img", "aria-label": this.title });
    const key = element("div", { className: "key" }, ...entries, this.where);
    root.append(key, this.svg);
    new ResizeObserver(() => this.draw()).observe(root);
    document.addEventListener("restyle", () => this.draw());

    this.svg.onpointermove = (event) => this.point(...pointerAt(event, this.svg));
    // A finger leaves as soon as it has tapped, and what it asked for should stay.
    this.svg.onpointerleave = ({ pointerType }) =>
      pointerType === "touch" || this.read(this.marked);
    this.svg.onclick = (event) => {
      const [x, y] = pointerAt(event, this.svg);
      key.scrollIntoView({ block: "nearest" });
      if (this.overGenerations) {
        root.dispatchEvent(new CustomEvent("seek", { bubbles: true, detail: this.x.invert(x) }));
      }
      if (!this.overGenerations || !this.lines.length) this.point(x, y);
    };
  }

  draw() {
    const { width, height } = this.svg.getBoundingClientRect();
    if (width < 100) return;
    const usable = (values, log) => (log ? values.filter((value) => value > 0) : values);
    const xs = usable(
      this.lines.flatMap((line) => line.x),
      this.logX,
    );
    const ys = usable(
      this.lines.flatMap((line) => [line.y, ...(line.band ?? [])].flat()),
      this.logY,
    );
    const [top, bottom, right] = [8, height - 38, width - 12];
    const margin = this.heat ? 0 : 0.04;
    this.y = makeAxis(this.yRange ?? extent(ys), [bottom, top], { log: this.logY, margin });
    const every = Math.ceil((this.yNames?.length * 14) / (bottom - top));
    const yTicks =
      this.yNames?.map((label, value) => ({ value, label })).filter((_, k) => k % every === 0) ??
      this.y.ticks(height / 38);
    const longest = Math.max(2, ...yTicks.map((tick) => tick.label.length));
    const left = Math.min((this.yLabel ? 28 : 12) + 6.5 * longest, 0.7 * width);
    const xRange = this.heat ? [-0.5, this.heat.generations - 0.5] : extent(xs);
    this.x = makeAxis(xRange, [left, right], { log: this.logX, whole: this.overGenerations });
    this.span = [left, right];

    const text = (label, x, y, anchor, more) =>
      svgElement("text", { x, y, "text-anchor": anchor, ...more }, label);
    const rule = (d, colour) => svgElement("path", { d, style: `stroke:var(--${colour})` });
    this.cursor = svgElement("line", { class: "cursor", x1: -9, x2: -9, y1: top, y2: bottom });
    this.svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.svg.replaceChildren(
      ...yTicks.flatMap(({ value, label }) => [
        rule(`M${left} ${this.y.place(value)}H${right}`, "grid"),
        text(label, left - 7, this.y.place(value) + 4, "end"),
      ]),
      ...spacedTicks(this.x, right - left).flatMap(({ value, label }) => [
        rule(`M${this.x.place(value)} ${bottom}v4`, "grey"),
        text(
          label,
          Math.min(this.x.place(value), width - 3.3 * label.length),
          bottom + 17,
          "middle",
        ),
      ]),
      ...(this.heat ? [this.heatImage(left, top, right - left, bottom - top)] : []),
      rule(`M${left} ${bottom}H${right}`, "grey"),
      text(this.xLabel, (left + right) / 2, height - 4, "middle"),
      text(this.yLabel, -(top + bottom) / 2, 11, "middle", { transform: "rotate(-90)" }),
      ...this.lines.toReversed().flatMap((line) => this.shapes(line)),
      this.cursor,
    );
    this.read(this.marked);
  }

  heatImage(x, y, width, height) {
    if (!this.heat.href) {
      const [rows, columns] = this.heat.shape;
      const canvas = element("canvas", { width: columns, height: rows });
      const image = new ImageData(columns, rows);
      const colour = rgbOf(this.heat.colour);
      [...atob(this.heat.strengths)].forEach((strength, k) =>
        image.data.set([...colour, strength.charCodeAt(0)], 4 * k),
      );
      canvas.getContext("2d").putImageData(image, 0, 0);
      this.heat.href = canvas.toDataURL();
    }
    const box = { x, y, width, height, preserveAspectRatio: "none" };
    return svgElement("image", { href: this.heat.href, ...box });
  }

  /** The stretches of a series between its gaps, as lists of "x y" pixel pairs. */
  stretches(line, series, present = (i) => series[i] !== null) {
    const stretches = [[]];
    series.forEach((value, i) => {
      const points = stretches.at(-1);
      if (line.x[i] === null || !present(i)) return stretches.push([]);
      const x = this.x.place(line.x[i]).toFixed(1);
      if (line.step && points.length) points.push(`${x} ${this.y.place(series[i - 1]).toFixed(1)}`);
      points.push(`${x} ${this.y.place(value).toFixed(1)}`);
    });
    return stretches.filter((points) => points.length);
  }

  shapes(line) {
    const stretches = this.stretches(line, line.y);
    const dots = (line.dots ? stretches : stretches.filter((points) => points.length === 1)).flat();
    const pen = { fill: "none", style: `stroke:${line.colour}`, "stroke-linejoin": "round" };
    const shapes = [
      svgElement("path", {
        ...pen,
        d: line.dots ? "" : stretches.map((points) => `M${points.join("L")}`).join(""),
        "stroke-width": line.y.length > 300 ? 1.4 : 2,
        "stroke-dasharray": line.dashed ? "4 3" : "none",
      }),
      svgElement("path", {
        ...pen,
        d: dots.map((point) => `M${point}h0`).join(""),
        "stroke-width": line.dots ? 6 : 4,
        "stroke-linecap": "round",
        opacity: 0.75,
      }),
    ];
    if (line.band) {
      const present = (i) => line.band.every((edge) => edge[i] !== null);
      const [lower, upper] = line.band.map((edge) => this.stretches(line, edge, present));
      const d = lower
        .map((points, i) => `M${[...points, ...upper[i].reverse()].join("L")}Z`)
        .join("");
      shapes.unshift(svgElement("path", { d, style: `fill:${line.colour}`, opacity: 0.16 }));
    }
    return shapes;
  }

  /** Read the chart at a pixel. */
  point(px, py) {
    const [first] = this.lines;
    if (first?.dots) {
      const gaps = first.x.map((x, i) =>
        Math.hypot(this.x.place(x) - px, this.y.place(first.y[i]) - py),
      );
      const nearest = gaps.indexOf(extent(gaps)[0]);
      const [x, y] = [first.x[nearest], first.y[nearest]].map((value) => formatNumber(value));
      this.where.textContent = `${this.xLabel} ${x}, ${this.yLabel} ${y}`;
      return;
    }
    let x = this.x.invert(clamp(px, ...this.span));
    if (this.overGenerations) x = Math.round(x);
    // A long run has values at only some generations, and a sloping line only at its points.
    const known = first?.readout
      ? !first.readout.last && first.readout.first
      : !first?.step && first?.x;
    if (known) {
      const k = Math.max(0, lastAtMost(known, x));
      x = known[k + 1] - x < x - known[k] ? known[k + 1] : known[k];
    }
    this.read(x);
    const row = !first && this.yNames?.[Math.round(this.y.invert(py))];
    if (row) this.where.append(`, ${row}`);
  }

  /** Put the cursor at x, and quote each series there with the place that the values are of. */
  read(x) {
    if (!this.x || this.lines.some((line) => line.dots)) return;
    const pixel = x === null ? -10 : clamp(this.x.place(x), ...this.span);
    for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, pixel);
    let where = `${this.xLabel} ${formatNumber(x)}`;
    this.lines.forEach((line, i) => {
      const { first, last, values } = line.readout ?? { first: line.x, values: line.y };
      const k = lastAtMost(first, x);
      const isKnown = k >= 0 && (!line.readout || x <= (last ?? first)[k]);
      if (isKnown && last?.[k] > first[k]) {
        where = `generations ${formatNumber(first[k])}–${formatNumber(last[k])}`;
      }
      this.values[i].textContent =
        x === null ? "" : this.quote(isKnown ? values[k] : null, values[k - 1]);
    });
    this.where.textContent = x === null ? "" : where;
  }

  /** A value, with the digits that show how it differs from the one before. */
  quote(value, before) {
    if (typeof value !== "number") return value === null || value === "nan" ? "–" : value;
    const needed = Math.ceil(Math.log10(Math.abs(value / (value - before)))) + 1;
    return (
      this.yNames?.[value] ??
      formatNumber(value, Number.isFinite(needed) ? clamp(needed, 4, 15) : 4)
    );
  }

  mark(generation) {
    if (this.overGenerations) this.read((this.marked = generation));
  }
}

const charts = [...document.querySelectorAll(".chart")].map((root) => new LineChart(root));
