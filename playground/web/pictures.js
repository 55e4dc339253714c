// SVG from Python. It may be a stranger's, so it is shown as an image, or cut down to its shapes.

import DOMPurify from "dompurify";
import { byId, element } from "./dom.js";

const SHAPES = {
  ALLOWED_TAGS: "svg g path polygon polyline ellipse rect text".split(" "),
  ALLOWED_ATTR: `xmlns viewBox width height id class transform d points x y cx cy rx ry fill
    fill-opacity stroke stroke-width stroke-opacity stroke-dasharray xml:space text-anchor
    textLength lengthAdjust text-rendering font-family font-size font-weight`.split(/\s+/),
  ALLOW_DATA_ATTR: false,
};

export const shapesOnly = (svg) => DOMPurify.sanitize(svg, SHAPES);

const shown = new WeakMap();

export function showPicture(image, svg) {
  shown.set(image, svg);
  image.hidden = !svg;
  if (svg) image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

export const pictureIn = (image) => shown.get(image);

export function download(svg, name) {
  const picture = DOMPurify.sanitize(svg, { ...SHAPES, RETURN_DOM: true }).querySelector("svg");
  const style = document.createElementNS(picture.namespaceURI, "style");
  style.append(...[...byId("fonts").sheet.cssRules].map((rule) => rule.cssText));
  picture.prepend(style);
  const file = new Blob([new XMLSerializer().serializeToString(picture)], {
    type: "image/svg+xml",
  });
  const href = URL.createObjectURL(file);
  element("a", { href, download: `${name}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
