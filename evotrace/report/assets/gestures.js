// Mouse, touch and wheel on a view's canvas.

const CLICK_SLACK = 4;
const DOUBLE_CLICK_MS = 500;
const WAKE_MS = 1500;

/** Call `redraw()` when the view has moved, and `hover` or `click` with the dot that is meant. */
function attachGestures(view, { redraw, hover, click }) {
  const { canvas } = view.surface;
  const pointers = new Map();
  let travelled = 0;
  let wakes = false;
  let clicked = { at: -Infinity };
  const position = (event) => pointerAt(event, canvas);
  const pick = (event) =>
    view.surface.pick(...position(event), event.pointerType === "touch" ? 20 : 9);

  canvas.onpointerdown = (event) => {
    if (event.button === 2) return;
    canvas.setPointerCapture(event.pointerId);
    if (!pointers.size) travelled = 0;
    wakes = document.activeElement !== canvas;
    pointers.set(event.pointerId, position(event));
  };
  canvas.onpointermove = (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return hover(pick(event));
    const [x, y] = position(event);
    const [dx, dy] = [x - before[0], y - before[1]];
    const other = [...pointers.values()].find((point) => point !== before);
    pointers.set(event.pointerId, [x, y]);
    travelled += Math.hypot(dx, dy);
    if (other) {
      const gap = ([px, py]) => Math.hypot(px - other[0], py - other[1]) || 1;
      view.pan(dx / 2, dy / 2);
      view.zoomAt(gap([x, y]) / gap(before), (x + other[0]) / 2, (y + other[1]) / 2);
    } else if (event.shiftKey || event.buttons === 4) {
      view.pan(dx, dy);
    } else {
      view.drag(dx, dy);
    }
    redraw();
  };
  canvas.onpointerup = (event) => {
    if (!pointers.delete(event.pointerId) || travelled >= CLICK_SLACK) return;
    const wakesOnly = wakes && view.state.selection !== null;
    const undo = click(pick(event));
    // Of two quick clicks, the first knows the selection from before both.
    const isSecond = event.timeStamp - clicked.at < DOUBLE_CLICK_MS;
    clicked = { at: event.timeStamp, undo: isSecond ? clicked.undo : undo, wakes: wakesOnly };
  };
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointerleave = () => hover(null);
  canvas.ondblclick = () => {
    clicked.undo?.();
    view.reset();
    redraw();
  };
  const onWheel = (event) => {
    // Until a view has been clicked, the wheel scrolls the page past it.
    if (document.activeElement !== canvas && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    // A click that only woke the view for zooming was not meant to replace the selection.
    if (clicked.wakes && event.timeStamp - clicked.at < WAKE_MS) clicked.undo();
    clicked = { at: -Infinity };
    const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 4 : 1);
    view.zoomAt(Math.exp(-clamp(pixels, -200, 200) / 350), ...position(event));
    redraw();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}
