// Numbers, axes and elements: what every drawing on a page needs.

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** An HTML element. Strings among the children stay text. */
function element(name, properties = {}, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

function svgElement(name, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

// A format takes far longer to make than to use.
const numberFormats = [];

function formatNumber(value, digits = 4) {
  if (value === null || value === undefined) return "–";
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) {
    return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  }
  const whole = Number.isInteger(value) || size >= 10 ** digits;
  const options = whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (numberFormats[whole ? 0 : digits] ??= new Intl.NumberFormat("en-US", options)).format(
    value + 0,
  );
}

/** The smallest of 1, 2 or 5 times a power of ten that is at least `size`. */
function roundStep(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= size * 0.999);
}

/** About `count` round values from low to high. */
function roundTicks(low, high, count, smallest = 0) {
  const step = Math.max(smallest, roundStep(high / count - low / count || 1));
  const first = Math.ceil(low / step - 1e-9);
  const length = clamp(Math.floor(high / step + 1e-9) - first + 1, 0, 2 * count);
  return Array.from({ length }, (_, i) => (first + i) * step);
}

/** The smallest and largest finite value, or [0, 1] if there is none. */
function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  return low <= high ? [low, high] : [0, 1];
}

/** An axis that maps `range` onto the pixels `from` to `to`. On a log axis, 0 is at the edge. */
function makeAxis(range, [from, to], { log = false, whole = false, margin = 0 } = {}) {
  const warp = log ? Math.log10 : (value) => value;
  let [low, high] = range.map(warp);
  const pad = low < high ? high * margin - low * margin : Math.abs(low) / 10 || 1;
  [low, high] = [low - pad, high + pad];
  const place = (value) => {
    if (log && value <= 0) return from;
    return from + ((warp(value) / 2 - low / 2) / (high / 2 - low / 2)) * (to - from);
  };
  const invert = (pixel) => {
    const value = low + ((pixel - from) / (to - from)) * (high - low);
    return log ? 10 ** value : value;
  };
  const ticks = (count) => {
    if (log && high - low >= 1.5) {
      return roundTicks(low, high, count, 1).map((power) => {
        const value = Number(`1e${power}`);
        return { value, label: Math.abs(power) > 3 ? `1e${power}` : formatNumber(value) };
      });
    }
    const ends = log ? [10 ** low, 10 ** high] : [low, high];
    const values = roundTicks(...ends, count, whole ? 1 : 0);
    const size = Math.max(...ends.map(Math.abs));
    const digits = clamp(Math.ceil(Math.log10(size / (ends[1] - ends[0]))) + 2, 2, 15);
    return values.map((value) => ({ value, label: formatNumber(value, digits) }));
  };
  return { place, invert, ticks };
}

/** As many of an axis's ticks as have room for their labels side by side. */
function spacedTicks(axis, width) {
  const longest = Math.max(0, ...axis.ticks(width / 75).map(({ label }) => label.length));
  return axis.ticks(Math.max(2, width / Math.max(60, 7 * longest + 16)));
}

/** Where a pointer is within an element. */
function pointerAt({ clientX, clientY }, node) {
  const box = node.getBoundingClientRect();
  return [clientX - box.left, clientY - box.top];
}

/** Index of the last of the sorted values that is at most `value`, or -1. */
function lastAtMost(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
