// The one selection that all views share, its details at the foot of the window, and the tooltip.

class Selection {
  constructor(run, state, { invalidate, seek }) {
    Object.assign(this, { run, state, invalidate, seek });
    byId("deselect").onclick = () => this.select(null);
    byId("go-to").onkeydown = ({ key, target }) => {
      if (key !== "Enter" || !target.value.trim()) return;
      this.goTo(Number(target.value.replaceAll(",", "")));
      target.value = "";
      target.blur();
    };
    document.addEventListener("click", ({ target }) => {
      const id = target.closest("[data-id]")?.dataset.id;
      if (id !== undefined) this.goTo(Number(id));
    });
  }

  select(row) {
    const { run, state } = this;
    state.selection = row === null ? null : new Ancestry(run, row);
    this.invalidate();
    if (row === null) return this.show(null);
    const { count, rows } = state.selection;
    const ancestors = (n) => `${formatNumber(n)} ancestor${n === 1 ? "" : "s"}`;
    const drawn = count > rows.length ? `, of which ${formatNumber(rows.length)} are drawn` : "";
    const summary =
      count === null
        ? `at least ${ancestors(rows.length)}; this page is too thinned to count them all`
        : `${ancestors(count)} recorded${drawn}`;
    const title = element("strong", {}, `Individual ${run.ids[row]}`);
    this.show(element("p", {}, title, ` has ${summary}`), ...describe(run, row));
  }

  /** Select an id, and move the slider on to its birth if that is still to come. */
  goTo(id) {
    const { run, state } = this;
    const row = run.rowOf(id);
    if (row < 0) {
      const exists = Number.isInteger(id) && id >= 0 && id < run.total;
      const why = exists
        ? `Individual ${id} was left out when this page was thinned. In Python: run.to_pandas().loc[${id}]`
        : `Ids run from 0 to ${run.total - 1}.`;
      this.select(null);
      return this.show(element("p", {}, why));
    }
    if (row > run.lastBorn(state.frame))
      this.seek(lastAtMost(run.generations, run.born[row] - 1) + 1);
    this.select(row);
  }

  show(...content) {
    byId("selection").hidden = !content[0];
    if (content[0]) byId("selected").replaceChildren(...content);
  }

  /** Describe a dot of a canvas beside it, or with null stop doing so. */
  hover(canvas, dot) {
    const { run, state } = this;
    const [tooltip, halo] = [byId("tooltip"), byId("halo")];
    tooltip.hidden = halo.hidden = !dot;
    canvas?.classList.toggle("pointing", Boolean(dot));
    if (!dot) return;
    const { row, overlapping } = dot;
    const others = [...sampleOf(overlapping, 2000), ...sampleOf(run.population(state.frame), 2000)];
    const more = overlapping.length
      ? ` and ${formatNumber(overlapping.length)} more at this spot`
      : "";
    tooltip.replaceChildren(
      element("p", {}, element("strong", {}, `Individual ${run.ids[row]}`), more),
      ...describe(run, row, others),
    );
    const box = canvas.getBoundingClientRect();
    const [x, y] = [box.left + dot.x, box.top + dot.y];
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const left = x + 16 + width < innerWidth - 16 ? x + 16 : Math.max(4, x - 16 - width);
    const top = y + 14 + height < innerHeight ? y + 14 : Math.max(4, y - 14 - height);
    tooltip.style.translate = `${left}px ${top}px`;
    halo.style.translate = `${x}px ${y}px`;
  }
}
