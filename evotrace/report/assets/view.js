// What the canvases share. Each draws `state`, which the controls in viewer.js change.

const MOST_ZOOM = 1e12;

/** A dot's radius when there are so many in view. */
const radiusFor = (count, largest, smallest) =>
  clamp(largest * (60 / count) ** 0.22, smallest, largest);

/**
 * A canvas that follows the slider and the selection. To add one, give it a `draw`, put its class
 * in `View.kinds`, and add `view(name, ...)` to the page in _viewer.py.
 */
class View {
  static kinds = {};
  followsSlider = true;

  constructor(canvas, run, state) {
    Object.assign(this, { element: canvas, surface: new Surface(canvas), run, state });
    this.reset();
  }

  reset() {}

  /** Listen to the pointer. Call `redraw()`, `brushed()`, or `hover` or `click` with a dot. */
  listen() {}

  get colouring() {
    return this.state.colouring;
  }
}

/** Dots that can be panned and zoomed. `draw` sets `centre`, and `unit`: the pixels of a pan of 1. */
class DotView extends View {
  centre = [0, 0];
  unit = [1, 1];
  moves = new Set(this.run.trail).size;

  listen(actions) {
    attachGestures(this, actions);
  }

  reset() {
    Object.assign(this, { zoom: 1, panned: [0, 0], held: null });
  }

  /** Where the middle of the bounds is drawn. Pans are kept in units, so they survive a resize. */
  get middle() {
    return this.centre.map((at, k) => at + this.panned[k] * this.unit[k]);
  }

  pan(...pixels) {
    this.held = this.bounds();
    this.panned = this.panned.map((at, k) => at + pixels[k] / this.unit[k]);
  }

  /** A plain drag. */
  drag(dx, dy) {
    this.pan(dx, dy);
  }

  /** Zoom, keeping the given pixel still. */
  zoomAt(factor, x = this.centre[0], y = this.centre[1]) {
    factor = clamp(this.zoom * factor, 0.5, MOST_ZOOM) / this.zoom;
    this.zoom *= factor;
    const [midX, midY] = this.middle;
    this.pan((1 - factor) * (x - midX), (1 - factor) * (y - midY));
  }

  /** Once the view has been moved, its bounds stay, whatever comes into it. */
  bounds() {
    return this.held ?? this.wholeBounds();
  }

  /** The box around every generation, so that all frames share it. */
  wholeBounds() {
    const { run } = this;
    const { map, layers } = this.state;
    const span = [map.firstFrame, map.lastFrame];
    if (!layers.rejected) return (map.box ??= boxAround(map, run.population(...span)));
    return (map.boxWithRejected ??= boxAround(map, [
      ...run.population(...span),
      ...run.rejectedIn(...span),
    ]));
  }

  /** Whether something is picked out, so that the rest should fade. */
  get isFaded() {
    return Boolean(this.state.selection || this.state.brushed);
  }

  /** Solid dots in the view's colours. */
  drawRows(placed, radius, alpha = 1) {
    const style = radius > 2.5 ? "rimmed" : "solid";
    this.surface.dots(placed, { colour: this.colouring, radius, alpha, style });
  }

  /** Those within the ranges and the selected one's ancestry, as far as the slider has come. */
  drawPicked(place) {
    const { surface, run } = this;
    const { selection, brushed, frame } = this.state;
    const last = run.lastBorn(frame);
    if (brushed) {
      const rows = brushed.filter((row) => row <= last);
      this.drawRows(place(rows), radiusFor(brushed.length, 4.4, 1.2));
    }
    if (!selection) return;
    if (!brushed) this.drawAncestors(place, selection.upTo(last));
    if (selection.row > last) return;
    const chosen = place([selection.row]);
    this.drawRows(chosen, 5);
    surface.ring(chosen.x[0], chosen.y[0], 10, theme.ink);
  }

  drawAncestors(place, { rows, links }) {
    const { selection } = this.state;
    const strength = clamp(12 / Math.sqrt(selection.links.length), 0.06, 0.7);
    this.surface.segments(place(links), theme.ink, strength);
    this.drawRows(place(rows), radiusFor(selection.rows.length, 4, 1.2));
  }

  /** The trail up to the slider, from the map's first generation, as indexes into it. */
  trailSpan() {
    const { map, frame } = this.state;
    return [
      lastAtMost(this.run.trailGenerations, map.first - 1) + 1,
      this.run.trailIndex(frame) + 1,
    ];
  }

  drawBest(trail) {
    const { surface, run } = this;
    const [x, y] = (this.bestAt = [trail.x.at(-1), trail.y.at(-1)]);
    // A trajectory of very many moves is drawn finer, or it would bury the dots.
    const weight = clamp(10 / Math.sqrt(this.moves), 0.3, 1);
    if (!this.isFaded) surface.path(trail, theme.best, 1.6 * weight);
    surface.triangle(x, y, theme.best);
    surface.targets.push({ rows: [run.best(this.state.frame)], x: [x], y: [y], radius: 6 });
  }
}

/** Centre and size of the box around these rows of a map. */
function boxAround(map, rows) {
  const [[left, right], [bottom, top]] = [map.x, map.y].map((axis) =>
    extent(Float32Array.from(rows, (row) => axis[row])),
  );
  const longest = Math.max(right - left, top - bottom) || 1;
  const [width, height] = [right - left, top - bottom].map((size) => Math.max(size, longest / 3));
  return { midX: (left + right) / 2, midY: (bottom + top) / 2, width, height };
}
