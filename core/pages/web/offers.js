// What a page may only ask of the viewer: following a link, and saving a file.

const DOWNLOAD_INTERVAL_MS = 1000;
const $ = (selector) => document.querySelector(selector);
let lastDownload = -Infinity;

// An address can carry data away, so the user sees all of it and follows it themselves.
// Only a click replaces an offer: a script could swap it just as the user follows it.
export function offerLink(href, clicked) {
  if (!/^(https?|mailto):/.test(href) || !URL.canParse(href) || !(clicked || $("#leaving").hidden)) return;
  Object.assign($("#leaving a"), { href, textContent: new URL(href).href });
  $("#leaving").hidden = false;
}

// Saved at once after a click in the page. Otherwise it waits for a click on the banner.
export function offerFile(name, blob, clicked) {
  if (!(blob instanceof Blob)) return;
  const link = $("#saving a");
  const old = link.href;
  setTimeout(() => URL.revokeObjectURL(old), 60_000); // its download may not have begun
  // The URL has the viewer's origin, so it must never open as a document.
  link.href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  link.download = link.textContent = name.replace(/[\p{Cc}\p{Cf}/\\]/gu, "_").slice(-200) || "download";
  $("#saving").hidden = false;
  if (clicked && performance.now() - lastDownload > DOWNLOAD_INTERVAL_MS) {
    lastDownload = performance.now();
    link.click();
  }
}
