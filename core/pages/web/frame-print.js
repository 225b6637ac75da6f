// Printing. Ctrl+P and the Print button print the frame itself. The browser's menu prints the viewer, which cannot
// wait for the frame, and so is told beforehand how many sheets to leave for it.

import { port } from "./frame-port.js";

const PAPER_WIDTH = 680; // in CSS pixels: A4 or Letter, upright, within the usual margins
const PAPER_HEIGHT = 950;
const SMALLEST_ZOOM = 0.3;

let reserved; // {sheets, screenHeight}, as the viewer has them
export const reserveSheets = (message) => (reserved = message);

function restyle(element, style, undo) {
  const before = element.style.cssText;
  undo.unshift(() => (element.style.cssText = before));
  Object.assign(element.style, style);
}

// Paper does not scroll, so a wide table is scaled to fit, and nothing around a table clips it.
function fitTables(undo) {
  const tables = [...document.querySelectorAll("table")];
  const narrowed = [];
  for (const table of tables) restyle(table, { width: "min-content", minWidth: "0" }, narrowed);
  const widths = tables.map((table) => table.scrollWidth);
  narrowed.forEach((step) => step());
  tables.forEach((table, index) => {
    if (widths[index] > PAPER_WIDTH) restyle(table, { zoom: (0.92 * PAPER_WIDTH) / widths[index] }, undo);
    for (let box = table.parentElement; box && box !== document.body; box = box.parentElement) {
      if (getComputedStyle(box).overflowX !== "visible") restyle(box, { overflow: "visible", maxHeight: "none" }, undo);
    }
  });
}

// The frame spans all the sheets, and so would a section that is one screen high.
function fitViewportHeights(owners, undo) {
  for (const { style, cssRules = [] } of owners) {
    fitViewportHeights(cssRules, undo);
    for (const name of ["height", "minHeight", "maxHeight"]) {
      const before = style?.[name];
      if (!before?.includes("vh")) continue;
      style[name] = before.replace(/[\d.]+(?=[dls]?vh)/g, (number) => number / reserved.sheets);
      undo.unshift(() => (style[name] = before));
    }
  }
}

// The viewer's sheets would slice through lines. Columns one sheet high break between them, and the page
// shrinks until its end is on the last.
function fitSheets(undo) {
  const root = document.documentElement;
  const paged = { columnCount: 1, columnWrap: "wrap", columnFill: "auto", rowGap: "0", height: "auto" };
  const authored = [...document.styleSheets].filter(({ href }) => !href || href.startsWith("data:")); // others cannot be read
  fitViewportHeights([...authored, ...document.querySelectorAll("[style]")], undo);
  restyle(root, paged, undo);
  for (let zoom = 1; zoom > SMALLEST_ZOOM; zoom *= 0.95) {
    Object.assign(root.style, { zoom, columnHeight: `${innerHeight / reserved.sheets / zoom}px` });
    if (root.getBoundingClientRect().height <= innerHeight + reserved.sheets) break; // a pixel a sheet for rounding
  }
}

function estimateSheets() {
  const reflow = Math.min(innerWidth / PAPER_WIDTH, 1); // on paper, a phone's lines are joined
  port.postMessage({ type: "sheets", count: Math.ceil((document.documentElement.scrollHeight * reflow) / PAPER_HEIGHT) });
}

export function startPrinting() {
  const undo = [];
  const isStretched = () => reserved && innerHeight !== reserved.screenHeight;
  let inViewer = false, top = 0;
  addEventListener("beforeprint", () => {
    fitTables(undo);
    inViewer = isStretched();
  });
  // Unlike `beforeprint`, this comes once print styles apply.
  matchMedia("print").addEventListener("change", ({ matches }) => matches && inViewer && fitSheets(undo));
  addEventListener("afterprint", () => undo.splice(0).forEach((step) => step()));
  // Stretched over the sheets, the frame loses its scroll position.
  addEventListener("scroll", () => inViewer || isStretched() || (top = scrollY));
  addEventListener("resize", () => {
    if (inViewer && !isStretched()) scrollTo({ top, behavior: "instant" });
    inViewer &&= isStretched();
    estimateSheets();
  });
  addEventListener("DOMContentLoaded", () => {
    const observer = new ResizeObserver(estimateSheets);
    for (const box of [document.documentElement, ...document.querySelectorAll("body > *")]) observer.observe(box);
  });
  // The frame's own printing needs no estimate.
  addEventListener("keydown", (event) => {
    if (event.key?.toLowerCase() !== "p" || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.defaultPrevented) return;
    event.preventDefault();
    print();
  });
}
