// A canvas that draws hundreds of thousands of dots per frame without a GPU, and remembers
// where they are. Dots are blended straight into the pixels from ready-made stamps.

const SUBPIXELS = 3;
const MOST_SMOOTH_LINES = 600;
const MOST_SEGMENTS = 30000;
const stampCache = new Map();

/** For each position within a pixel: offset, opacity and rim strength of each pixel of a dot. */
function stampsFor(radius, alpha, style, stride) {
  const key = [radius, alpha, style, stride].join();
  if (stampCache.size > 200) stampCache.clear();
  if (stampCache.has(key)) return stampCache.get(key);
  const rim = style === "rimmed" ? radius / 6 : 0;
  const hole = style === "hollow" ? radius * 0.58 : -1;
  const reach = Math.ceil(radius + rim + 0.5);
  const stamps = Array.from({ length: SUBPIXELS ** 2 }, (_, phase) => {
    const [cx, cy] = [phase % SUBPIXELS, Math.floor(phase / SUBPIXELS)].map(
      (k) => (k + 0.5) / SUBPIXELS,
    );
    const cells = [];
    for (let y = -reach; y <= reach; y++) {
      for (let x = -reach; x <= reach; x++) {
        const within = (r) => clamp(r + 0.5 - Math.hypot(x + 0.5 - cx, y + 0.5 - cy), 0, 1);
        const cover = within(radius + rim) - within(hole);
        const edge = within(radius + rim) - within(radius);
        if (cover > 0.04) cells.push(y * stride + x, cover * alpha * 256, edge * alpha * 256);
      }
    }
    return Int32Array.from(cells);
  });
  stampCache.set(key, { reach, stamps });
  return { reach, stamps };
}

class Surface {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
    this.targets = [];
  }

  /** Start a new picture, at the screen's density unless another is given. */
  clear(density = Math.min(devicePixelRatio, 2)) {
    const { canvas, pen } = this;
    Object.assign(this, { density, width: canvas.clientWidth, height: canvas.clientHeight });
    const [width, height] = [this.width, this.height].map((size) => Math.ceil(size * density) || 1);
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    pen.setTransform(density, 0, 0, density, 0, 0);
    pen.fillStyle = theme.card;
    pen.fillRect(0, 0, width / density, height / density);
    pen.font = `11.5px ${getComputedStyle(canvas).fontFamily}`;
    pen.lineJoin = pen.lineCap = "round";
    this.targets = [];
  }

  /** Run `paint` on the raw pixels, one 32-bit word each. */
  withPixels(paint) {
    const image = this.pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
    paint(new Int32Array(image.data.buffer), image.width, image.height);
    this.pen.putImageData(image, 0, 0);
  }

  /**
   * Draw `rows` at the positions `x` and `y`, in order. `colour` is a hex string or a colouring.
   * Unless `inert`, they can be picked afterwards.
   */
  dots({ rows, x, y }, { colour, radius, alpha = 1, style = "solid", inert = false }) {
    if (!rows.length) return;
    if (!inert) this.targets.push({ rows, x, y, radius });
    const { levels, palette } = paletteOf(colour);
    const { density } = this;
    const [rimRedBlue, rimGreen] = split(rgbOf(theme.card), 0);
    this.withPixels((pixels, width, height) => {
      const { reach, stamps } = stampsFor(radius * density, alpha, style, width);
      for (let i = 0; i < rows.length; i++) {
        const px = x[i] * density;
        const py = y[i] * density;
        if (!(px >= reach && px < width - reach && py >= reach && py < height - reach)) continue;
        const at = levels ? levels[rows[i]] * 3 : 0;
        const redBlue = palette[at] | (palette[at + 2] << 16);
        const green = palette[at + 1] << 8;
        const stamp =
          stamps[
            (((py * SUBPIXELS) | 0) % SUBPIXELS) * SUBPIXELS + (((px * SUBPIXELS) | 0) % SUBPIXELS)
          ];
        const centre = (py | 0) * width + (px | 0);
        for (let k = 0; k < stamp.length; k += 3) {
          const where = centre + stamp[k];
          let pixel = blend(pixels[where], redBlue, green, stamp[k + 1]);
          if (stamp[k + 2]) pixel = blend(pixel, rimRedBlue, rimGreen, stamp[k + 2]);
          pixels[where] = pixel;
        }
      }
    });
  }

  /** Join positions 0 and 1, 2 and 3, and so on. Many are blended into the pixels, to stay quick. */
  segments({ rows, x, y }, colour, alpha, width = 1) {
    const { levels, palette } = paletteOf(colour);
    const levelOf = (i) => (levels ? levels[rows[i]] : 0);
    if (x.length <= 2 * MOST_SMOOTH_LINES) {
      for (let i = 0; i < x.length; i += 2) {
        const ends = { x: [x[i], x[i + 1]], y: [y[i], y[i + 1]] };
        this.path(ends, levelColour(palette, levelOf(i)), width, alpha);
      }
      return;
    }
    const step = 2 * Math.ceil(x.length / 2 / MOST_SEGMENTS);
    const { density } = this;
    const strength = Math.min(1, alpha * width * density) * 256;
    this.withPixels((pixels, stride, height) => {
      for (let i = 0; i < x.length; i += step) {
        const [redBlue, green] = split(palette, 3 * levelOf(i));
        const [x0, y0] = [x[i] * density, y[i] * density];
        const [dx, dy] = [x[i + 1] * density - x0, y[i + 1] * density - y0];
        const [from, to] = visiblePart(x0, y0, dx, dy, stride - 2, height - 2);
        const isSteep = Math.abs(dy) > Math.abs(dx);
        const pace = 1 / Math.abs(isSteep ? dy : dx);
        const beside = isSteep ? 1 : stride;
        // Wu's line: each step shares its ink between two pixels.
        for (let t = from; t < to; t += pace) {
          const px = x0 + t * dx;
          const py = y0 + t * dy;
          const spill = ((isSteep ? px - (px | 0) : py - (py | 0)) * strength) | 0;
          const where = (py | 0) * stride + (px | 0);
          pixels[where] = blend(pixels[where], redBlue, green, (strength | 0) - spill);
          pixels[where + beside] = blend(pixels[where + beside], redBlue, green, spill);
        }
      }
    });
  }

  /** A line through the positions, broken where one is missing. */
  path({ x, y }, colour, width = 1, alpha = 1) {
    const { pen } = this;
    pen.beginPath();
    let [lastX, lastY] = [NaN, NaN];
    for (let i = 0; i < x.length; i++) {
      if (i < x.length - 1 && Math.abs(x[i] - lastX) + Math.abs(y[i] - lastY) < 0.7) continue;
      pen[Number.isNaN(lastX) ? "moveTo" : "lineTo"](x[i], y[i]);
      [lastX, lastY] = [x[i], y[i]];
    }
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, globalAlpha: alpha });
    pen.stroke();
    pen.globalAlpha = 1;
  }

  line(x0, y0, x1, y1, colour, width = 1) {
    this.path({ x: [x0, x1], y: [y0, y1] }, colour, width);
  }

  polygon({ x, y }, fill, stroke, width = 1) {
    const { pen } = this;
    pen.beginPath();
    x.forEach((_, i) => pen.lineTo(x[i], y[i]));
    pen.closePath();
    Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
    pen.fill();
    pen.stroke();
  }

  triangle(x, y, colour) {
    const corners = { x: [x, x + 7, x - 7], y: [y - 8, y + 4.5, y + 4.5] };
    this.polygon(corners, colour, theme.card, 1.2);
  }

  ring(x, y, radius, colour) {
    const { pen } = this;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    for (const [strokeStyle, lineWidth] of [
      [theme.card, 4.5],
      [colour, 2],
    ]) {
      Object.assign(pen, { strokeStyle, lineWidth }).stroke();
    }
  }

  text(label, x, y, textAlign = "center", angle = 0, fillStyle = theme.muted) {
    const { pen } = this;
    pen.save();
    pen.translate(x, y);
    pen.rotate(angle);
    Object.assign(pen, {
      textAlign,
      textBaseline: "middle",
      strokeStyle: theme.card,
      lineWidth: 3,
    });
    pen.strokeText(label, 0, 0);
    Object.assign(pen, { fillStyle }).fillText(label, 0, 0);
    pen.restore();
  }

  widthOf(label) {
    return this.pen.measureText(label).width;
  }

  /** The topmost dot under a point or else the nearest within `slack`, and the others at it. */
  pick(px, py, slack) {
    let found = null;
    let nearest = slack ** 2;
    search: for (const { rows, x, y, radius } of this.targets.toReversed()) {
      for (let i = rows.length - 1; i >= 0; i--) {
        const distance = (x[i] - px) ** 2 + (y[i] - py) ** 2;
        const isUnder = distance <= radius ** 2;
        if (!isUnder && !(distance < nearest)) continue;
        [found, nearest] = [{ row: rows[i], x: x[i], y: y[i] }, distance];
        if (isUnder) break search;
      }
    }
    if (!found) return null;
    const overlapping = new Set();
    for (const { rows, x, y } of this.targets) {
      for (let i = 0; i < rows.length; i++) {
        if ((x[i] - found.x) ** 2 + (y[i] - found.y) ** 2 <= 4) overlapping.add(rows[i]);
      }
    }
    overlapping.delete(found.row);
    return { ...found, overlapping: [...overlapping] };
  }
}

/** A colouring as it is, or a hex colour as a palette of one. */
const paletteOf = (colour) =>
  colour.levels ? colour : { palette: Uint8Array.from(rgbOf(colour)) };

/** The colour at a place in a palette, in the two parts that `blend` takes. */
const split = (palette, at) => [palette[at] | (palette[at + 2] << 16), palette[at + 1] << 8];

/** Mix a colour into an opaque pixel; red and blue share one multiplication. */
function blend(pixel, redBlue, green, alpha) {
  const keep = 256 - alpha;
  const mixedRedBlue =
    (Math.imul(redBlue, alpha) + Math.imul(pixel & 0xff00ff, keep) + 0x800080) >>> 8;
  const mixedGreen = (green * alpha + (pixel & 0xff00) * keep + 0x8000) >>> 8;
  return 0xff000000 | (mixedRedBlue & 0xff00ff) | (mixedGreen & 0xff00);
}

/** The range of t in 0..1 for which (x + t dx, y + t dy) lies within the box. */
function visiblePart(x, y, dx, dy, width, height) {
  const [left, right, top, bottom] = [-x / dx, (width - x) / dx, -y / dy, (height - y) / dy];
  return [
    Math.max(0, Math.min(left, right), Math.min(top, bottom)),
    Math.min(1, Math.max(left, right), Math.max(top, bottom)),
  ];
}
