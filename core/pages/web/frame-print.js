// Printing from the frame, where the whole page is.

const PAPER_WIDTH = 680; // in CSS pixels: A4 or Letter, upright, within the usual margins

// Paper does not scroll, so a wide table is scaled to fit, and nothing around a table clips it.
function fitTables() {
  const undo = [];
  function restyle(element, style) {
    const before = element.style.cssText;
    undo.unshift(() => (element.style.cssText = before));
    Object.assign(element.style, style);
  }
  const tables = [...document.querySelectorAll("table")];
  for (const table of tables) restyle(table, { width: "min-content", minWidth: "0" });
  const widths = tables.map((table) => table.scrollWidth);
  undo.splice(0).forEach((step) => step());
  tables.forEach((table, index) => {
    if (widths[index] > PAPER_WIDTH) restyle(table, { zoom: (0.92 * PAPER_WIDTH) / widths[index] });
    for (let box = table.parentElement; box && box !== document.body; box = box.parentElement) {
      if (getComputedStyle(box).overflowX !== "visible") restyle(box, { overflow: "visible", maxHeight: "none" });
    }
  });
  addEventListener("afterprint", () => undo.forEach((step) => step()), { once: true });
}

export function startPrinting() {
  addEventListener("beforeprint", fitTables);
  // Left to the browser, this key would print the viewer, with only as much of the page as fits on screen.
  addEventListener("keydown", (event) => {
    if (event.key?.toLowerCase() !== "p" || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.defaultPrevented) return;
    event.preventDefault();
    print();
  });
}
