// A wide table scrolls, rather than break its dates and names or squeeze its sentences.
for (const table of document.querySelectorAll("article table")) {
  const scroller = Object.assign(document.createElement("div"), { className: "table-scroller" });
  table.replaceWith(scroller);
  scroller.append(table);
  for (const cell of table.querySelectorAll("td")) {
    if (cell.textContent.length <= 16) cell.classList.add("brief");
    if (cell.textContent.length > 40) cell.classList.add("lengthy");
  }
}

// Code is highlighted in the language that its fence names, as far as that keeps the tab responsive.
(() => {
  const MAX_HIGHLIGHTED = 500_000; // characters in a page
  const LONGEST_LINE = 2_000; // the time for a line can grow with the square of its length
  const blocks = document.querySelectorAll("pre > code[class^='language-']");
  if (!blocks.length) return;
  function onload() {
    let room = MAX_HIGHLIGHTED;
    for (const block of blocks) {
      const [language] = block.className.slice("language-".length).split(/[\s,:{]/);
      const code = block.textContent;
      if (code.length > room || !hljs.getLanguage(language)) continue;
      if (code.split("\n").some((line) => line.length > LONGEST_LINE)) continue;
      room -= code.length;
      block.innerHTML = hljs.highlight(code, { language }).value;
    }
  }
  document.head.append(Object.assign(document.createElement("script"), { src: "/lib/highlight.js", onload }));
})();

// Lines that each begin with a bold label, as in "**Date:** 2 April", are not run together.
for (const label of document.querySelectorAll("article p > strong")) {
  const before = label.previousSibling;
  const isBroken = before?.data === "\n" && before.previousSibling?.nodeName === "BR";
  const startsLine = before?.data?.endsWith("\n") && !isBroken;
  const isLabel = label.textContent.endsWith(":") || label.nextSibling?.data?.startsWith(":");
  if (startsLine && isLabel) label.before(document.createElement("br"));
}

// A bare address becomes a link, without the punctuation that follows it.
(() => {
  const address = /(https?:\/\/(?:[^\s<>()]|\([^\s<>()]*\))+(?<![.,;:!?'"]))/;
  const walker = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) if (address.test(walker.currentNode.data)) texts.push(walker.currentNode);
  const link = (href) => Object.assign(document.createElement("a"), { href, textContent: href });
  for (const text of texts) {
    if (text.parentElement.closest("a, code, pre, script, style, textarea, svg")) continue;
    text.replaceWith(...text.data.split(address).map((part, index) => (index % 2 ? link(part) : part)));
  }
})();

// The table of contents: open beside the text where there is room, marking the section being read.
(() => {
  const contents = document.querySelector("body > nav > details");
  if (!contents) return;
  const wide = matchMedia("(min-width: 64rem)");
  (wide.onchange = () => (contents.open = wide.matches))();

  const links = [...contents.querySelectorAll("a")];
  const heading = (link) => document.getElementById(link.getAttribute("href").slice(1));
  function mark() {
    const current = links.findLast((link) => heading(link)?.getBoundingClientRect().top < 120) ?? links[0];
    contents.querySelector("[aria-current]")?.removeAttribute("aria-current");
    current.setAttribute("aria-current", "true");
  }
  addEventListener("scroll", mark, { passive: true });
  mark();
})();
