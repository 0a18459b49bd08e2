"""WCAG 2's contrast ratio for all text in a page, that on canvases too."""

RECORD_CANVAS_TEXT = """
window.drawn = [];
const { fillText, scale } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.scale = function (...given) {
  drawn = drawn.filter(({ canvas }) => canvas !== this.canvas);
  scale.apply(this, given);
};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  drawn.push({ canvas: this.canvas, text, x, colour: this.fillStyle, alpha: this.globalAlpha });
  fillText.call(this, text, x, y);
};
"""

_FAINT = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour, alpha = 1) => {
    Object.assign(pen, { fillStyle: colour, globalAlpha: alpha }).fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((level) => level / 255)
      .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    if (element.parentElement) behind(element.parentElement);
    return paint(getComputedStyle(element).backgroundColor);
  };
  const texts = drawn.map(({ canvas, text, colour, alpha }) => [canvas, text, colour, alpha]);
  for (const element of document.body.querySelectorAll("*")) {
    const nodes = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    const text = element.placeholder || nodes.map((node) => node.data).join("").trim();
    const style = getComputedStyle(element, element.placeholder ? "::placeholder" : null);
    const colour = element instanceof SVGElement ? style.fill : style.color;
    if (text && element.checkVisibility()) texts.push([element, text, colour, style.opacity]);
  }
  return texts.filter(([element, , colour, alpha]) => {
    const ratio = behind(element) / paint(colour, alpha);
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map(([, text]) => text);
}"""


def faint_text(page):
    """The texts below level AA. `RECORD_CANVAS_TEXT` must have run before the page did."""
    return page.evaluate(_FAINT)
