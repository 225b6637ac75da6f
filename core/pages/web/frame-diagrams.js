// Draws the page's Mermaid diagrams, in colours that suit it.

import { ensureContrast } from "./frame-contrast.js";
import { report } from "./frame-port.js";

let drawn = 0;

export async function drawDiagrams() {
  if (window.mermaid?.render) return; // the page loaded it, and draws its own
  const sources = new Map([...document.querySelectorAll(".mermaid")].map((node) => [node, node.textContent]));
  if (!sources.size) return;
  const script = Object.assign(document.createElement("script"), { crossOrigin: "", src: "/lib/mermaid.js" });
  await new Promise((onload) => document.head.append(Object.assign(script, { onload })));
  const drawAll = (onPaper) => sources.forEach((source, node) => draw(node, source, onPaper));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawAll(matchMedia("print").matches));
  if (matchMedia("(prefers-color-scheme: dark)").matches) {
    addEventListener("beforeprint", () => drawAll(true));
    addEventListener("afterprint", () => drawAll(false));
  }
  mermaid.initialize({ startOnLoad: false, theme: "base" });
  await Promise.allSettled(sources.values().map((source) => mermaid.prepare(source))); // loads what `renderSync` needs
  drawAll(false);
}

function draw(node, source, onPaper) {
  const { color, fontFamily } = getComputedStyle(node.parentElement);
  // A theme of the author's was made for one background, whatever the page's is.
  const theme = /^\s*(?:%%\{|---).*?\btheme["']?\s*:\s*["']?([\w-]+)/s.exec(source)?.[1];
  const darkPage = !onPaper && color.match(/[\d.]+/g)[1] > 128; // going by the text around it
  const dark = theme ? theme.includes("dark") : darkPage;
  const colors = palette(dark, fontFamily);
  mermaid.initialize({
    startOnLoad: false, suppressErrorRendering: true, fontFamily,
    theme: "base", themeVariables: theme ? { fontFamily } : colors,
    flowchart: { minNodeWidth: 40 },
    sequence: { width: 110, height: 44, actorMargin: 30, diagramMarginX: 8, mirrorActors: false },
    gantt: { useWidth: Math.max(node.clientWidth, 480), fontSize: 13, sectionFontSize: 13, barHeight: 24 },
  });
  try {
    let svg = render(node, source);
    const upright = source.replace(/^(\s*(?:flowchart|graph)) LR\b/, "$1 TD"); // as a phone needs it
    if (node.scrollWidth > node.clientWidth && upright !== source) svg = render(node, upright);
    if (dark !== darkPage) Object.assign(svg.style, { background: colors.background, borderRadius: "8px", printColorAdjust: "exact" });
    ensureContrast(svg, colors.background);
  } catch (error) {
    node.textContent = `${source}\nThis diagram cannot be drawn. ${error.message}`;
    report(`A diagram cannot be drawn: ${error.message}`);
  }
}

// Synchronous, since printing does not wait.
function render(node, source) {
  node.innerHTML = mermaid.renderSync(source, { id: `diagram-${++drawn}` }).svg;
  const svg = node.querySelector("svg");
  svg.style.minWidth = `calc(${svg.style.maxWidth} * 0.6)`; // any smaller is unreadable, so it scrolls
  node.style.overflowX = "auto";
  thinOut(node.querySelectorAll(".grid .tick text"));
  return svg;
}

// A Gantt chart's dates would be drawn over one another.
function thinOut(labels) {
  let taken = -Infinity;
  for (const label of labels) {
    const { left, right } = label.getBoundingClientRect();
    if (left < taken) label.remove();
    else taken = right + 8;
  }
}

function palette(darkMode, fontFamily) {
  const [background, surface, rule, fill, border, line, text, note] = darkMode
    ? ["#16181d", "#1d2027", "#3a404c", "#232d3d", "#5f84b0", "#949ba8", "#d6d9de", "#3a3122"]
    : ["#fdfdfc", "#f4f4f1", "#d5d5cf", "#e9f0f9", "#6d96c6", "#646b76", "#22262c", "#faf0da"];
  const hues = darkMode
    ? ["#3d5f8a", "#35706a", "#8a6430", "#6a5296", "#8f4750", "#4d7343"]
    : ["#a9c6e8", "#a3d4cc", "#ecc995", "#cdb9ec", "#f0b3b9", "#b9d9ac"];
  return {
    darkMode, fontFamily, background, fontSize: "14px", edgeLabelBackground: background,
    primaryColor: fill, primaryBorderColor: border, primaryTextColor: text, lineColor: line, textColor: text,
    signalColor: darkMode ? "#7f8794" : text, // shows inside a pale `rect` too
    clusterBkg: surface, clusterBorder: rule, noteBkgColor: note, noteBorderColor: hues[2], noteTextColor: text,
    sectionBkgColor: surface, sectionBkgColor2: surface, altSectionBkgColor: background, gridColor: rule,
    pieStrokeColor: background, pieOuterStrokeWidth: "0px", pieOpacity: 1, pieTitleTextSize: "18px",
    taskBkgColor: hues[0], taskBorderColor: border, activeTaskBkgColor: hues[1], activeTaskBorderColor: border,
    doneTaskBkgColor: rule, doneTaskBorderColor: line, critBkgColor: hues[4], critBorderColor: line,
    taskTextColor: text, taskTextDarkColor: text, gitBranchLabel0: text,
    xyChart: { backgroundColor: background, plotColorPalette: "#6d96c6, #d9984a, #4fa398, #d0707c, #9b7fd0, #7fae62" },
    ...Object.fromEntries(hues.flatMap((hue, index) => [
      [`pie${index + 1}`, hue],
      ...[index, index + hues.length].flatMap((n) => [[`cScale${n}`, hue], [`cScaleInv${n}`, hue], [`cScaleLabel${n}`, text]]),
    ])),
  };
}
