// An author sets a diagram's fill or its text colour, rarely both, and for one colour scheme only.
// So each label is checked against what is really behind it, and recoloured if it cannot be read.

const LEAST_CONTRAST = 4.5; // WCAG's ratio for body text
const INKS = ["#14161a", "#f6f7f9"];
const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

export function ensureContrast(svg, ground) {
  const shapes = [...svg.querySelectorAll("rect, path, polygon, circle, ellipse")]
    .map((shape) => ({ shape, box: shape.getBoundingClientRect(), style: getComputedStyle(shape) }))
    .filter(({ box, style }) => box.width && /^(?!none|url)/.test(style.fill));
  const fixes = [];
  const walker = document.createTreeWalker(svg, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const label = walker.currentNode.parentElement;
    const { x, y, width, height } = label.getBoundingClientRect();
    if (!width || !walker.currentNode.data.trim()) continue;
    const layers = [[ground, 1], ...shapesAt(shapes, new DOMPoint(x + width / 2, y + height / 2), label), ...backgrounds(label)];
    const property = label instanceof SVGElement ? "fill" : "color";
    const behind = luminance(layers);
    const contrast = (ink) => ratio(behind, luminance([...layers, [ink, 1]]));
    if (contrast(getComputedStyle(label)[property]) >= LEAST_CONTRAST) continue;
    fixes.push([label, property, contrast(INKS[0]) > contrast(INKS[1]) ? INKS[0] : INKS[1]]);
  }
  for (const [label, property, ink] of fixes) label.style.setProperty(property, ink, "important");
}

function shapesAt(shapes, point, label) {
  const covers = ({ shape, box }) =>
    box.left <= point.x && point.x <= box.right && box.top <= point.y && point.y <= box.bottom &&
    shape.compareDocumentPosition(label) & Node.DOCUMENT_POSITION_FOLLOWING &&
    shape.isPointInFill(point.matrixTransform(shape.getScreenCTM().inverse()));
  return shapes.filter(covers).map(({ style }) => [style.fill, style.fillOpacity * style.opacity]);
}

// Those of an HTML label and the HTML around it, outermost first.
function backgrounds(element) {
  if (!(element instanceof HTMLElement)) return [];
  return [...backgrounds(element.parentElement), [getComputedStyle(element).backgroundColor, 1]];
}

// Of these [colour, opacity] painted in order. The canvas reads any CSS colour, and blends.
function luminance(layers) {
  for (const [fillStyle, globalAlpha] of layers) Object.assign(canvas, { fillStyle, globalAlpha }).fillRect(0, 0, 1, 1);
  const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

const ratio = (a, b) => (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05);
