// The colour key: in the page, and under a saved picture.

const CHARACTERS_PER_RAMP = 32;

const levelColour = (palette, level) => `rgb(${palette.subarray(level * 3, level * 3 + 3)})`;

const rampColours = (palette, [first, last]) =>
  Array.from({ length: 12 }, (_, k) =>
    levelColour(palette, first + Math.round((k / 11) * (last - first))),
  );

/** The ticks that have room. Each leans by a share of its width, so as to stay under the bar. */
function rampTicks(ticks) {
  const all = ticks.map(([position, text]) => {
    const lean = position < 0.08 ? 0 : position > 0.92 ? 1 : 0.5;
    const width = text.length / CHARACTERS_PER_RAMP;
    return { position, text, lean, left: position - lean * width, width };
  });
  const hasRoom = (kept) =>
    kept.every((tick, k) => !k || tick.left > kept[k - 1].left + kept[k - 1].width);
  const choices = all.map((_, skipped) => all.filter((_, k) => k % (skipped + 1) === 0));
  return choices.find(hasRoom);
}

function colourKey({ label, palette, ticks, keys }, levels) {
  const parts = [element("span", {}, label)];
  if (ticks.length) {
    const bar = element("div", { className: "ramp" });
    bar.style.background = `linear-gradient(90deg, ${rampColours(palette, levels)})`;
    for (const { position, text, lean } of rampTicks(ticks)) {
      const tick = bar.appendChild(element("span", {}, text));
      tick.style.left = `${position * 100}%`;
      tick.style.translate = `${-lean * 100}%`;
    }
    parts.push(bar);
  }
  for (const [level, text] of keys) {
    const swatch = element("i", { className: "swatch" });
    swatch.style.background = levelColour(palette, level);
    parts.push(element("span", {}, swatch, text));
  }
  return parts;
}

/** A new canvas with a surface's picture, and the key in rows below it. */
function withColourKey({ canvas, pen: { font }, width, height, density }, colouring, levels) {
  const [margin, gap, rowHeight, barWidth] = [14, 14, 32, 260];
  const { label, palette, ticks, keys } = colouring;
  const picture = element("canvas", { width: canvas.width });
  const pen = Object.assign(picture.getContext("2d"), { font });
  const measure = (text) => pen.measureText(text).width;
  const write = (text, x, y) => Object.assign(pen, { fillStyle: theme.muted }).fillText(text, x, y);
  const ramp = (x, y) => {
    const fillStyle = pen.createLinearGradient(x, 0, x + barWidth, 0);
    const colours = rampColours(palette, levels);
    colours.forEach((colour, k) => fillStyle.addColorStop(k / (colours.length - 1), colour));
    Object.assign(pen, { fillStyle }).fillRect(x, y - 5, barWidth, 10);
    for (const { position, text, lean } of rampTicks(ticks))
      write(text, x + position * barWidth - lean * measure(text), y + 14);
  };
  const swatch = (level, text) => (x, y) => {
    Object.assign(pen, { fillStyle: levelColour(palette, level) }).fillRect(x, y - 5, 10, 10);
    write(text, x + 15, y);
  };
  const parts = [
    [measure(label), (x, y) => write(label, x, y)],
    ...(ticks.length ? [[barWidth, ramp]] : []),
    ...keys.map(([level, text]) => [15 + measure(text), swatch(level, text)]),
  ];

  let [x, y] = [margin, height + 14];
  const placed = parts.map(([size, draw]) => {
    if (x > margin && x + size > width - margin) [x, y] = [margin, y + rowHeight];
    const part = [draw, x, y];
    x += size + gap;
    return part;
  });
  picture.height = Math.ceil((y + rowHeight - 4) * density);
  Object.assign(pen, { font, textBaseline: "middle", fillStyle: theme.card });
  pen.fillRect(0, 0, picture.width, picture.height);
  pen.drawImage(canvas, 0, 0);
  pen.scale(density, density);
  for (const [draw, left, middle] of placed) draw(left, middle);
  return picture;
}
