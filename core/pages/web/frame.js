// Runs first in the sandboxed frame: defines `etabli`, then becomes the page that the viewer sends.
// It shares the page's realm and so guards nothing. The limits are the viewer's, and the server's.

import { apiHandlers, startApi } from "./frame-api.js";
import { drawDiagrams } from "./frame-diagrams.js";
import { startLinks } from "./frame-links.js";
import { port, report, viewerPort } from "./frame-port.js";
import { reserveSheets, startPrinting } from "./frame-print.js";
import { startStorage, stored } from "./frame-storage.js";

function becomePage(message) {
  // It spared the empty frame a white flash. Left in, it would make a light page's text white.
  document.querySelector("meta[name=color-scheme]").remove();
  document.open(); // keeps globals, but drops every listener
  startApi(message);
  startStorage(message.storage);
  startLinks();
  startPrinting();
  reportErrors();
  document.addEventListener("load", adaptChartColors, { capture: true });
  addEventListener("pagehide", ({ persisted }) => persisted || port.postMessage({ type: "gone" }));
  addEventListener("load", async () => {
    await drawDiagrams();
    port.postMessage({ type: "loaded" });
    if (message.scroll) scrollTo({ top: message.scroll, behavior: "instant" });
    addEventListener("scroll", () => port.postMessage({ type: "scroll", top: scrollY }));
  });
  document.write(message.html);
  document.close();
}

function reportErrors() {
  const describe = (error) => error?.message ?? String(error);
  addEventListener("error", (event) => report(`A script failed: ${describe(event.error ?? event)}`));
  addEventListener("unhandledrejection", ({ reason }) => report(`A script failed: ${describe(reason)}`));
  addEventListener("securitypolicyviolation", ({ blockedURI }) => report(`The sandbox blocked ${blockedURI}`));
  // A library that did not arrive is the network's fault, so the viewer loads the page again.
  addEventListener("error", ({ target }) => {
    const address = target.getAttribute?.("src") ?? target.getAttribute?.("href");
    if (/^\/lib\/((chart|mermaid|highlight|article)\.js|article\.css)$/.test(address)) port.postMessage({ type: "incomplete" });
  }, { capture: true });
  const { error } = console; // Chart.js reports some mistakes only here
  console.error = (...parts) => {
    error(...parts);
    report(`A script logged: ${parts.map(describe).join(" ")}`);
  };
}

// Chart.js's own greys vanish on a dark background. These show on either, and the page can still set its own.
function adaptChartColors({ target }) {
  if (!target.src?.endsWith("/lib/chart.js") || !matchMedia("(prefers-color-scheme: dark)").matches) return;
  Chart.defaults.color = "#8b929e";
  Chart.defaults.scale.grid.color = "#8b929e33";
}

// For browsers that ignore Connection-Allowlist. It stops accidents only: a nested frame has them again.
delete window.RTCPeerConnection;
delete window.webkitRTCPeerConnection;

const handlers = { ...apiHandlers, stored, document: becomePage, print: () => print(), sheets: reserveSheets };
port.onmessage = ({ data }) => handlers[data.type](data);
addEventListener("load", () => parent.postMessage("ready", "*", [viewerPort]), { once: true });
