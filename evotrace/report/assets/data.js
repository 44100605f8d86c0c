// The run, unpacked from what _payload.py wrote. A row is one shown individual.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

async function unpack({ type, summed, planes, count, data }) {
  const text = atob(data);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const raw = new Uint8Array(await new Response(stream).arrayBuffer());
  if (type === "json") return JSON.parse(new TextDecoder().decode(raw));
  if (type === "bit") return new Uint8Array(count).map((_, i) => (raw[i >> 3] >> (~i & 7)) & 1);
  const size = ARRAY_TYPES[type].BYTES_PER_ELEMENT;
  const length = raw.length / size;
  const bytes = raw.slice();
  for (let plane = 0; planes && plane < size; plane++) {
    for (let i = 0; i < length; i++) bytes[i * size + plane] = raw[plane * length + i];
  }
  const values = new ARRAY_TYPES[type](bytes.buffer);
  if (summed) for (let i = 1; i < length; i++) values[i] += values[i - 1];
  return values;
}

/** Items `from` to `to`, inclusive, of a table that is stored end to end. */
const stretch = (values, ends, from, to) => values.subarray(ends[from - 1] ?? 0, ends[to] ?? 0);

/** One column: an objective, a variable, a constraint or an extra. */
class Field {
  /** `slots` gives each row's place in `values`, or -1. Without it, every row has its own. */
  constructor(facts, values, labels, slots) {
    Object.assign(this, facts, { values, labels, slots });
  }

  at(row) {
    const slot = this.slots ? this.slots[row] : row;
    return slot < 0 ? NaN : this.values[slot];
  }

  /** A row's value with so many digits, or with all that it has. Whole numbers stay whole. */
  text(row, digits = 17) {
    const value = this.at(row);
    if (Number.isNaN(value)) return this.role === "objective" ? "NaN" : "";
    const label = this.labels?.[this.isCategorical ? value : this.slots[row]];
    if (label || this.isCategorical) return label;
    if (!Number.isFinite(value)) return formatNumber(value);
    if (Number.isSafeInteger(value)) return String(value);
    const rounded = (count) => Number(value.toPrecision(count));
    if (this.values instanceof Float32Array) {
      const all = [6, 7, 8, 9].find((count) => Math.fround(rounded(count)) === value);
      digits = Math.min(digits, all);
    }
    const shown = rounded(digits);
    return Math.abs(shown) < 1e-4 ? shown.toExponential() : String(shown);
  }
}

class RunData {
  static async load({ arrays, ...facts }) {
    const run = Object.assign(new RunData(), facts);
    const fill = async ([name, packed]) => (run[name] = await unpack(packed));
    await Promise.all(Object.entries(arrays).map(fill));
    run.size = run.ids.length;
    // A large run has the variables of only some rows.
    run.detailed = new Int32Array(run.size)
      .map((_, row) => row)
      .filter((row) => run.isDetailed[row]);
    run.slots = new Int32Array(run.size).fill(-1);
    run.detailed.forEach((row, slot) => (run.slots[row] = slot));
    run.fields = run.fields.map((field, k) =>
      field.role === "objective"
        ? new Field(field, run.column(run.fitness, k))
        : new Field(field, run[`values ${k}`], run[`labels ${k}`], run.slots),
    );
    run.variables = run.fields.filter(({ role }) => role === "variable");
    run.colourings.forEach((colouring, k) => {
      const palettes = run[`palettes ${k}`];
      colouring.levels = run[`levels ${k}`];
      Object.defineProperty(colouring, "palette", {
        get: () => palettes.subarray(theme.isDark ? palettes.length / 2 : 0),
      });
    });
    run.maps.forEach((map, index) => {
      map.x = run.column(run[`map ${index}`], 0);
      map.y = run.column(run[`map ${index}`], 1);
      map.firstFrame = lastAtMost(run.generations, map.first - 1) + 1;
      map.lastFrame = lastAtMost(run.generations, map.last);
    });
    run.maps = run.maps.filter((map) => map.firstFrame <= map.lastFrame);
    return run;
  }

  column(values, index) {
    return values.subarray(index * this.size, (index + 1) * this.size);
  }

  /** The row of an id, or -1 if it is not shown. */
  rowOf(id) {
    const row = lastAtMost(this.ids, id);
    return this.ids[row] === id ? row : -1;
  }

  /** The rows of a frame's population, or of those of several frames in order. */
  population(from, to = from) {
    return stretch(this.members, this.membersEnd, from, to);
  }

  rejectedIn(from, to = from) {
    return stretch(this.rejected, this.rejectedEnd, from, to);
  }

  /** The last row that was born by a frame. */
  lastBorn(frame) {
    return lastAtMost(this.born, this.generations[frame]);
  }

  /** Where a frame's best individual is in the trail. */
  trailIndex(frame) {
    return lastAtMost(this.trailGenerations, this.generations[frame]);
  }

  best(frame) {
    return this.trail[this.trailIndex(frame)];
  }

  /** One of the genomes that are text. Long ones are kept as lines, which they share. */
  text(index) {
    if (this.texts) return this.texts[index];
    const places = stretch(this.linePlaces, this.linesEnd, index, index);
    return Array.from(places, (place) => this.lines[place]).join("");
  }

  parentIds(row) {
    return stretch(this.parents, this.parentsEnd, row, row);
  }
}
