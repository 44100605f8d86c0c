// The page's colours for canvases, and redrawing when the colour scheme changes or it is printed.

const theme = {};

const rgbOf = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

function restyle() {
  const style = getComputedStyle(document.documentElement);
  for (const name of ["card", "paper", "ink", "muted", "grey", "line", "grid", "accent", "best"]) {
    theme[name] = style.getPropertyValue(`--${name}`).trim();
  }
  theme.isDark = style.colorScheme === "dark";
  document.dispatchEvent(new Event("restyle"));
}

restyle();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle);

// No script runs between the layout for paper and the print, so the page takes that layout first.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  const prepare = (isPrinting) => {
    folded.forEach((fold) => (fold.open = isPrinting));
    document.documentElement.classList.toggle("printing", isPrinting);
    restyle();
    // Paper cannot scroll, so a wide table shrinks.
    for (const { clientWidth, scrollWidth, firstChild } of document.querySelectorAll(".scroll")) {
      firstChild.style.zoom =
        isPrinting && scrollWidth > clientWidth ? clientWidth / scrollWidth : "";
    }
  };
  prepare(true);
  addEventListener("afterprint", () => prepare(false), { once: true });
});
