// The controls: they change `state`, and the panels draw it.

const byId = (id) => document.getElementById(id);
const PLAY_SECONDS = 10;
const EXPORT_DENSITY = 3;
const OUT_OF_SIGHT_DELAY = 100;

function isInSight(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

class Viewer {
  constructor(run) {
    this.run = run;
    // `rows` are the listed individuals, and `brushed` those of them within the `brushes`.
    const state = { frame: run.maps[0].lastFrame, selection: null, brushes: new Map() };
    this.state = state;
    this.slider = byId("generation");
    this.views = Object.entries(View.kinds)
      .filter(([id]) => byId(id))
      .map(([id, Kind]) => new Kind(byId(id), run, state));
    const table = new Table(byId("table"), run, state, () => this.invalidate([table]));
    this.panels = [...this.views, table];
    this.stale = new Set();
    this.selection = new Selection(run, state, {
      invalidate: () => this.invalidate(),
      seek: (frame) => this.seek(frame),
    });

    byId("map").append(...run.maps.map((map, index) => new Option(map.label, index)));
    for (const menu of ["colour", "solution-colour"]) {
      const isChosen = (name) => menu !== "colour" && name === "family";
      byId(menu)?.append(
        ...run.colourings.map(({ name }, k) => new Option(name, k, false, isChosen(name))),
      );
    }
    byId("rejected").parentElement.hidden = !run.rejected.length;
    byId("lines").parentElement.hidden = !run.parents.length;
    for (const input of document.querySelectorAll(".option"))
      input.onchange = () => this.readOptions();
    this.slider.oninput = () => this.seek(this.slider.valueAsNumber);
    byId("play").onclick = () => this.togglePlay();
    byId("unbrush").onclick = () => {
      state.brushes.clear();
      this.brush();
    };
    document.addEventListener("seek", ({ detail }) =>
      this.seek(lastAtMost(run.generations, detail + 0.5)),
    );
    document.addEventListener("restyle", () => {
      this.readOptions();
      this.drawStale(() => true);
    });
    attachKeys(this);
    this.views.forEach((view) => this.connect(view));
    this.readOptions();
  }

  view(id) {
    return this.views.find((view) => view.element.id === id);
  }

  connect(view) {
    const { selection, state } = this;
    const canvas = view.element;
    const redraw = () => this.invalidate([view]);
    view.listen({
      redraw,
      brushed: () => this.brush(),
      hover: (dot) => selection.hover(canvas, dot),
      /** Gives a function that undoes the click, in case it began some other gesture. */
      click: (dot) => {
        const before = state.selection?.row ?? null;
        if (dot) selection.select(dot.row);
        return () => dot && selection.select(before);
      },
    });
    new ResizeObserver(redraw).observe(canvas);
    const actions = {
      in: () => this.zoom(view, 2),
      out: () => this.zoom(view, 0.5),
      fit: () => view.fit(),
      reset: () => view.reset(),
      save: () => {
        view.draw(EXPORT_DENSITY);
        const download = `${canvas.id}-${this.run.generations[state.frame]}.png`;
        const picture = withColourKey(view.surface, view.colouring, this.run.ramp);
        element("a", { href: picture.toDataURL(), download }).click();
      },
    };
    for (const button of canvas.parentElement.querySelectorAll("[data-action]")) {
      button.onclick = () => {
        actions[button.dataset.action]();
        redraw();
      };
    }
  }

  /** Zoom towards the best individual if it is in the view, or else the centre. */
  zoom(view, factor) {
    const { bestAt, surface } = view;
    const isInView = bestAt?.every((at, k) => at >= 0 && at <= [surface.width, surface.height][k]);
    view.zoomAt(factor, ...(isInView ? bestAt : []));
  }

  readOptions() {
    const { run, state } = this;
    const map = run.maps[byId("map").value];
    const objectives = ["across", "up"].map((id, k) => Number(byId(id)?.value ?? k));
    if (map !== state.map) ["frame", "stack"].forEach((id) => this.view(id).reset());
    if (String(objectives) !== String(state.objectives)) this.view("front")?.reset();
    const switches = [...document.querySelectorAll(".option[type=checkbox]")];
    Object.assign(state, {
      map,
      objectives,
      colouring: run.colourings[byId("colour").value],
      solutionColouring: run.colourings[byId("solution-colour")?.value ?? 0],
      history: byId("history").value,
      layers: Object.fromEntries(switches.map(({ id, checked }) => [id, checked])),
    });
    Object.assign(this.slider, { min: map.firstFrame, max: map.lastFrame });
    byId("colour-key").replaceChildren(...colourKey(state.colouring, run.ramp));
    byId("solution-key")?.replaceChildren(...colourKey(state.solutionColouring, run.ramp));
    this.seek(state.frame);
    this.invalidate();
  }

  seek(frame) {
    const { run, state } = this;
    state.frame = clamp(frame, state.map.firstFrame, state.map.lastFrame);
    const generation = run.generations[state.frame];
    Object.assign(this.slider, { value: state.frame, ariaValueText: `generation ${generation}` });
    byId("position").replaceChildren(
      element("b", {}, `Generation ${formatNumber(generation)}`),
      element("span", {}, `population ${formatNumber(run.sizes[state.frame])}`),
    );
    charts.forEach((chart) => chart.mark(generation));
    this.list();
    this.invalidate(this.views.filter((view) => view.followsSlider));
  }

  /** Put the chosen set of individuals in the table and the parallel coordinates. */
  list() {
    const { run, state } = this;
    const set = byId("set").value;
    const key = set === "generation" ? state.frame : set;
    if (key === this.listed) return;
    this.listed = key;
    const rows =
      { solutions: run.solutions, all: run.detailed }[set] ?? run.population(state.frame);
    state.rows = rows.filter((row) => run.isDetailed[row]);
    this.brush();
  }

  brush() {
    const { run, state } = this;
    let rows = state.rows;
    for (const [field, [low, high]] of state.brushes) {
      rows = rows.filter((row) => field.at(row) >= low && field.at(row) <= high);
    }
    state.brushed = state.brushes.size ? rows : null;
    state.isBrushed = new Uint8Array(run.size);
    for (const row of state.brushed ?? []) state.isBrushed[row] = 1;
    this.invalidate();
  }

  /** Redraw panels before the next paint, or once things are quiet if they are out of sight. */
  invalidate(panels = this.panels) {
    this.selection.hover(null, null);
    panels.forEach((panel) => this.stale.add(panel));
    byId("viewer").ariaBusy = "true";
    clearTimeout(this.later);
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      this.drawStale((panel) => isInSight(panel.element));
      this.later = setTimeout(() => this.drawStale(() => true), OUT_OF_SIGHT_DELAY);
    });
  }

  drawStale(isDue) {
    for (const panel of [...this.stale].filter(isDue)) {
      this.stale.delete(panel);
      panel.draw();
    }
    byId("viewer").ariaBusy = String(this.stale.size > 0);
  }

  togglePlay() {
    const { state } = this;
    const { firstFrame, lastFrame } = state.map;
    if (this.timer) {
      clearInterval(this.timer);
      this.timer = null;
    } else {
      const interval = clamp((PLAY_SECONDS * 1000) / (lastFrame - firstFrame), 40, 250);
      const stride = Math.max(
        1,
        Math.round(((lastFrame - firstFrame) * interval) / (PLAY_SECONDS * 1000)),
      );
      if (state.frame === lastFrame) this.seek(firstFrame);
      this.timer = setInterval(() => {
        this.seek(state.frame + stride);
        if (state.frame === state.map.lastFrame) this.togglePlay();
      }, interval);
    }
    byId("play").ariaPressed = String(Boolean(this.timer));
  }
}

if (byId("run")) new Viewer(await RunData.load(JSON.parse(byId("run").textContent)));
