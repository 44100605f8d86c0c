// The listed individuals as a table: sorted, in pages, and out to the clipboard or a CSV file.

const ROWS_PER_PAGE = 10;
const MOST_LISTED_VARIABLES = 40;
// A spreadsheet takes these for the start of a formula.
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n'])/;

class Table {
  constructor(table, run, state, redraw) {
    Object.assign(this, { element: table, run, state, page: 0, order: null });
    const plain = (name, values) => new Field({ name }, values);
    const genome = { name: "genome", isText: true, text: (row) => genomeText(run, row) };
    const having = (...roles) => run.fields.filter(({ role }) => roles.includes(role));
    const around = (middle) => [
      plain("id", run.ids),
      ...having("objective", "family"),
      ...middle,
      ...having("constraint", "extra"),
      plain("generation", run.born),
    ];
    const isOneWord = !run.genome.isNamed && ["bit", "permutation"].includes(run.genome.kind);
    const listed = run.variables.slice(0, MOST_LISTED_VARIABLES);
    this.columns = around(run.textIndex || isOneWord ? [genome] : listed);
    this.exported = around(run.textIndex ? [genome] : run.variables);

    const act = (id, action) =>
      (byId(id).onclick = () => {
        action();
        redraw();
      });
    act("previous", () => this.page--);
    act("next", () => this.page++);
    act("csv", () => this.save());
    act("copy", () => this.copy());
    this.headers = this.columns.map((column) => {
      const button = element("button", { disabled: !column.at }, column.name);
      button.onclick = () => {
        this.order = { column, sign: this.order?.column === column ? -this.order.sign : 1 };
        this.page = 0;
        redraw();
      };
      return element("th", { className: column.isText || column.isCategorical ? "" : "r" }, button);
    });
    table.append(element("thead", {}, element("tr", {}, ...this.headers)), element("tbody"));
    byId("left-out").textContent = this.leftOut(
      isOneWord || listed.length === run.variables.length,
    );
  }

  leftOut(listsAll) {
    const { run } = this;
    const of = (part, whole) => `${formatNumber(part)} of ${formatNumber(whole)}`;
    const solutions = run.solutions.filter((row) => run.isDetailed[row]).length;
    const [size, held] = [run.genome.size ?? 0, run.variables.length];
    return [
      solutions < run.totalSolutions &&
        `The page holds ${of(solutions, run.totalSolutions)} solutions; analysis.solutions has all.`,
      run.detailed.length < run.total &&
        `It has the genomes of ${of(run.detailed.length, run.total)} individuals: the solutions and the last generation first, then a random sample.`,
      held < size && `It has the first ${of(held, size)} variables; analysis.solutions has all.`,
      !listsAll && `The table lists ${MOST_LISTED_VARIABLES} variables, and its CSV ${held}.`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  /** The rows within the ranges, in the chosen order. Missing values come last. */
  listed() {
    const { rows, brushed, isBrushed } = this.state;
    if (this.sorted?.rows !== rows || this.sorted.order !== this.order) {
      const { column, sign } = this.order ?? {};
      const key = (row) => (Number.isNaN(column.at(row)) ? Infinity : sign * column.at(row));
      const byName = (a, b) => sign * column.text(a).localeCompare(column.text(b));
      const compare = column?.isCategorical ? byName : (a, b) => key(a) - key(b) || a - b;
      const all = column ? rows.slice().sort(compare) : rows;
      this.sorted = { rows, order: this.order, all };
    }
    return brushed ? this.sorted.all.filter((row) => isBrushed[row]) : this.sorted.all;
  }

  draw() {
    const { run, state, columns } = this;
    const rows = this.listed();
    const selected = state.selection?.row;
    if (state.brushed !== this.brushed) this.page = 0;
    if (selected !== this.selected && rows.includes(selected)) {
      this.page = Math.floor(rows.indexOf(selected) / ROWS_PER_PAGE);
    }
    Object.assign(this, { selected, brushed: state.brushed });
    this.page = clamp(this.page, 0, Math.max(0, Math.ceil(rows.length / ROWS_PER_PAGE) - 1));
    const start = this.page * ROWS_PER_PAGE;
    const shown = [...rows.slice(start, start + ROWS_PER_PAGE)];
    const digits = columns.map((column) => {
      // Enough to tell the page's values from each other on the whole, though not every pair.
      const [low, high] = column.at ? extent(shown.map((row) => column.at(row))) : [0, 0];
      const needed = Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low));
      return clamp(Number.isFinite(needed) ? Math.ceil(needed) + 2 : 0, 5, 17);
    });
    const cell = (row, column, k) => {
      const className = column.isText ? "text" : this.headers[k].className;
      const content = k ? column.text(row, digits[k]) : idLink(run.ids[row]);
      return element("td", { className, title: column.text(row) }, content);
    };
    this.element.tBodies[0].replaceChildren(
      ...shown.map((row) => {
        const line = element("tr", {}, ...columns.map((column, k) => cell(row, column, k)));
        line.classList.toggle("chosen", row === selected);
        line.dataset.id = run.ids[row];
        return line;
      }),
    );
    this.headers.forEach((header, k) => {
      const sign = this.order?.column === columns[k] && this.order.sign;
      header.ariaSort = sign ? (sign > 0 ? "ascending" : "descending") : null;
    });
    const range = shown.length
      ? `${formatNumber(start + 1)}–${formatNumber(start + shown.length)} of `
      : "";
    const within = state.brushed
      ? ` within the ranges, from ${formatNumber(state.rows.length)}`
      : "";
    const isSampled = byId("parallel") && rows.length > MOST_LINES.kept;
    const lines = isSampled ? `; ${formatNumber(MOST_LINES.kept)} are drawn as lines` : "";
    byId("listed").textContent = range + formatNumber(rows.length) + within + lines;
    byId("previous").disabled = !this.page;
    byId("next").disabled = start + ROWS_PER_PAGE >= rows.length;
    byId("unbrush").hidden = !state.brushed;
  }

  /** Every listed row with all its digits. Text stays text in a spreadsheet. */
  asText(separator) {
    const quoted = (text) => {
      const safe = FORMULA.test(text) && Number.isNaN(Number(text)) ? `'${text}` : text;
      return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
    };
    const cell = (column, row) =>
      column.isText || column.isCategorical ? quoted(column.text(row)) : column.text(row);
    const head = this.exported.map(({ name }) => quoted(name));
    const body = Array.from(this.listed(), (row) =>
      this.exported.map((column) => cell(column, row)),
    );
    return [head, ...body].map((cells) => `${cells.join(separator)}\n`).join("");
  }

  save() {
    // Without the byte-order mark, Excel misreads accents.
    const href = URL.createObjectURL(new Blob(["\ufeff", this.asText(",")], { type: "text/csv" }));
    element("a", { href, download: "solutions.csv" }).click();
  }

  async copy() {
    try {
      await navigator.clipboard.writeText(this.asText("\t"));
      byId("copy").textContent = "Copied";
    } catch {
      byId("copy").textContent = "The browser refused";
    }
    setTimeout(() => (byId("copy").textContent = "Copy"), 2000);
  }
}
