// The frame may not navigate or download, and would turn into an error page if it tried. The viewer does both for it.

import { port, report } from "./frame-port.js";

const EXTENSIONS = { plain: "txt", jpeg: "jpg", markdown: "md", "svg+xml": "svg" };
const { fetch } = window;

function follow(href, name = "") {
  if (/^(blob|data):/i.test(href)) save(href, name);
  else if (URL.canParse(href)) port.postMessage({ type: "link", href: new URL(href).href });
  else report(`${href} is not part of this page.`);
}

// The fetch begins at once, since pages revoke a blob's URL straight after the click.
async function save(href, name) {
  const blob = await (await fetch(href)).blob();
  const subtype = /\/([\w+]+)(;|$)/.exec(blob.type)?.[1];
  const extension = subtype && !name.includes(".") ? `.${EXTENSIONS[subtype] ?? subtype}` : "";
  port.postMessage({ type: "file", blob, name: (name || "download") + extension });
}

function onClick(event) {
  const link = event.composedPath().find((node) => node.matches?.("a[href], area[href]"));
  const href = link?.getAttribute("href");
  if (!link || event.defaultPrevented || /^(#|javascript:)/.test(href)) return;
  event.preventDefault();
  if (href) follow(href, link.getAttribute("download") ?? "");
}

// After the page's own handlers, wherever the click ends: a dialog often stops it from reaching the window.
function afterHandlers(click) {
  const done = new AbortController();
  const listener = (event) => {
    if (event === click && (event.cancelBubble || !event.bubbles || event.currentTarget === window)) onClick(event);
  };
  for (const node of click.composedPath()) node.addEventListener("click", listener, { signal: done.signal });
  setTimeout(() => done.abort());
}

export function startLinks() {
  addEventListener("click", afterHandlers, { capture: true });
  // A click on a link that is not in the document never reaches the window.
  for (const method of ["click", "dispatchEvent"]) {
    const original = HTMLAnchorElement.prototype[method];
    HTMLAnchorElement.prototype[method] = function (...parameters) {
      if (!this.isConnected) this.addEventListener("click", onClick);
      return original.apply(this, parameters);
    };
  }
  window.open = (url) => (follow(String(url || "A new window")), null);
}
