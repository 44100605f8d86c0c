// The viewer's keys, and when they are left to the control or the table that has the focus.

function attachKeys(viewer) {
  // A control that was reached with Tab keeps its keys. One that was clicked gives them back.
  let isTabbing = false;
  document.addEventListener("pointerdown", () => (isTabbing = false), true);
  for (const type of ["click", "change"]) {
    document.addEventListener(type, ({ target }) => {
      const done = type === "change" ? "select" : "button, summary, [type=checkbox]";
      if (!isTabbing && target.closest(done)) document.activeElement.blur();
    });
  }

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (key === "Tab") isTabbing = true;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("select, #go-to")) return;
    const { run, state, views, selection } = viewer;
    const { frame, map } = state;
    const stride = event.shiftKey ? 10 : 1;
    const view =
      views.find((each) => each.element === target && each.zoomAt) ?? viewer.view("frame");
    const stack = viewer.view("stack");
    const anywhere = {
      Escape: () => selection.select(null),
      b: () => selection.select(run.best(frame)),
      a: () => stack.drag(-20, 0),
      d: () => stack.drag(20, 0),
      w: () => stack.drag(0, 15),
      s: () => stack.drag(0, -15),
      "+": () => viewer.zoom(view, 2),
      "=": () => viewer.zoom(view, 2),
      "-": () => viewer.zoom(view, 0.5),
      0: () => views.forEach((each) => each.reset()),
    };
    const scroller = target.closest(".scroll, .parallel, pre");
    const arrows = !(scroller?.scrollWidth > scroller?.clientWidth) && {
      ArrowLeft: () => viewer.seek(frame - stride),
      ArrowRight: () => viewer.seek(frame + stride),
    };
    // These keys also scroll the page, so they are taken only in sight of the slider.
    const inSight = isInSight(viewer.slider) && {
      Home: () => viewer.seek(map.firstFrame),
      End: () => viewer.seek(map.lastFrame),
      ...(!target.matches("button, summary, [type=checkbox]") && {
        " ": () => viewer.togglePlay(),
      }),
    };
    const action = { ...anywhere, ...arrows, ...inSight }[key.length > 1 ? key : key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
    viewer.invalidate();
  });
}
