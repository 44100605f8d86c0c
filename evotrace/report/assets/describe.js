// An individual in words, for the tooltip and the selection.

const MOST_GENES = { real: 32, named: 14, bit: 256, other: 100 };

/** The digits that tell a row's value from each different one among the others. */
function digitsApart(field, row, others, fewest) {
  const value = field.at(row);
  let gap = Infinity;
  for (const other of others) {
    const distance = Math.abs(field.at(other) - value);
    if (distance > 0 && distance < gap) gap = distance;
  }
  return clamp(Math.ceil(Math.log10(Math.abs(value) / gap)) + 2 || 0, fewest, 17);
}

/** A button that selects an individual. */
function idLink(id) {
  const button = element("button", { className: "link" }, String(id));
  button.dataset.id = id;
  return button;
}

/** A genome that has no named variables. `text` gives a variable's value. */
function genomeText(run, row, text = (field) => field.text(row), most = Infinity) {
  if (run.textIndex) return run.text(run.textIndex[run.slots[row]]);
  const genes = run.variables.slice(0, most).map(text);
  const more = (run.genome.size ?? 0) - genes.length;
  const isBits = run.genome.kind === "bit";
  const joined = isBits ? genes.join("").replace(/.{8}(?!$)/g, "$& ") : genes.join(", ");
  return joined + (more > 0 ? ` … ${formatNumber(more)} more` : "");
}

/** With `others`, in short: just the digits that tell it from them. Otherwise in full. */
function describe(run, row, others = null) {
  const text = (field, fewest = 4) =>
    field.text(row, others ? digitsApart(field, row, others, fewest) : 17);
  const list = (pairs) => {
    const entry = ([name, ...value]) =>
      element("div", {}, element("dt", {}, name), element("dd", {}, ...value));
    return element("dl", {}, ...pairs.map(entry));
  };
  const named = (roles, most, fewest) => {
    const fields = run.fields.filter(({ role }) => roles.includes(role));
    const given = fields.filter((field) => field.text(row) !== "");
    const shown = given.slice(0, others ? most : Infinity);
    const pairs = shown.map((field) => [field.name, text(field, fewest)]);
    return shown.length < given.length ? [...pairs, ["…", `${given.length - most} more`]] : pairs;
  };

  const ids = [...run.parentIds(row)];
  const parents = ids
    .slice(0, others ? 6 : 100)
    .flatMap((id, k) => [k ? ", " : "", others ? String(id) : idLink(id)]);
  if (2 * ids.length > parents.length) parents.push(", …");
  const parentage = run.parentageNames[run.parentage[row]];
  if (parentage !== "exact") parents.push(ids.length ? ` (${parentage})` : parentage);
  const facts = list([
    ...named(["objective"], 6, 7),
    ...(run.violation ? [["violation", formatNumber(run.violation[row])]] : []),
    ["operator", run.operatorNames[run.operators[row]]],
    ["born", `generation ${formatNumber(run.born[row])}`],
    ["parents", ...parents],
    ...(Number.isNaN(run.novelty[row]) ? [] : [["novelty", formatNumber(run.novelty[row])]]),
    ...named(others ? ["family", "extra"] : ["family", "constraint", "extra"], 4),
  ]);
  const { kind, isNamed } = run.genome;
  let genome;
  if (!run.isDetailed[row]) {
    genome = element("code", {}, `Left out to save space: run.genomes[${run.ids[row]}]`);
  } else if (isNamed && !run.textIndex) {
    genome = list(named(["variable"], MOST_GENES.named));
  } else {
    const most = others ? (MOST_GENES[kind] ?? MOST_GENES.other) : Infinity;
    const whole = genomeText(run, row, (field) => text(field), most);
    genome = element("code", {}, others && whole.length > 800 ? `${whole.slice(0, 800)}…` : whole);
  }
  genome.className = "genome";
  return [facts, genome];
}
