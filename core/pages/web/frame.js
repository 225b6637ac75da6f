// Runs first in the sandboxed frame: defines `etabli`, then becomes the page that the viewer sends.
// It shares the page's realm and so guards nothing. The limits are the viewer's, and the server's.

(() => {
  const { port1: port, port2 } = new MessageChannel();
  const live = new Map(); // name -> JSON
  const liveListeners = new Set(); // [name, callback]
  const stateListeners = new Set();
  const awaited = new Map(); // id of a write -> its promise's {resolve, reject}
  let entries = new Map(); // key -> [key, JSON, revision]
  let capabilities, lastWrite = 0, updating = Promise.resolve();

  // Callbacks wait for the document, so that they can draw into it; one that throws spares the others.
  let markParsed;
  const parsed = new Promise((resolve) => (markParsed = resolve));
  const tell = (callback, read) => parsed.then(() => callback(read())).catch(reportError);
  const tellLive = ([name, callback]) => live.has(name) && tell(callback, () => JSON.parse(live.get(name)));
  const everything = () => Object.fromEntries([...entries.values()].map(([key, json]) => [key, JSON.parse(json)]));
  const tellState = (callback) => tell(callback, everything);

  function needState() {
    if (!capabilities.shared_state) throw new Error("This page does not have the shared_state capability.");
  }

  function write(key, value, expected = null) {
    return new Promise((resolve, reject) => {
      needState();
      const json = JSON.stringify(value) ?? null; // undefined removes the key
      awaited.set(++lastWrite, { resolve, reject });
      port.postMessage({ type: "write", id: lastWrite, key: String(key), json, expected });
    });
  }

  async function entry(key) {
    needState();
    const [, json, revision] = entries.get(String(key)) ?? [key, undefined, 0];
    return { value: json && JSON.parse(json), revision };
  }

  async function retry(key, change) {
    for (let attempt = 0; ; attempt++) {
      const { value, revision } = await entry(key);
      const next = await change(value);
      if (await write(key, next, revision)) return next;
      await new Promise((resolve) => setTimeout(resolve, Math.random() * Math.min(2 ** attempt, 200)));
    }
  }

  const state = {
    writable: false,
    entry,
    get: async (key) => (await entry(key)).value,
    set: async (key, value) => void (await write(key, value)),
    delete: (key) => state.set(key, undefined),
    compareAndSet: (key, revision, value) => write(key, value, Number(revision)),
    update(key, change) {
      const result = updating.then(() => retry(key, change)); // in turn: a tab need not race itself
      updating = result.catch(() => {});
      return result;
    },
    subscribe(callback) {
      needState();
      stateListeners.add(callback);
      tellState(callback);
      return () => void stateListeners.delete(callback);
    },
  };

  window.etabli = {
    state,
    live(file, callback) {
      const listener = [file.replace(/^\.\//, ""), callback];
      if (!capabilities.live_data.includes(listener[0])) throw new Error(`${file} is not in this page's live_data.`);
      liveListeners.add(listener);
      tellLive(listener);
      return () => void liveListeners.delete(listener);
    },
  };

  const handlers = {
    state(message) {
      entries = new Map(message.entries.map((entry) => [entry[0], entry]));
      stateListeners.forEach(tellState);
    },
    entry({ entry }) {
      if (entry[1] === null) entries.delete(entry[0]);
      else entries.set(entry[0], entry);
      stateListeners.forEach(tellState);
    },
    live({ name, json }) {
      live.set(name, json);
      for (const listener of liveListeners) if (listener[0] === name) tellLive(listener);
    },
    answer({ id, error, written }) {
      const { resolve, reject } = awaited.get(id);
      awaited.delete(id);
      error ? reject(new Error(error)) : resolve(written);
    },
    document(message) {
      capabilities = message.capabilities;
      state.writable = message.writable;
      // It spared the empty frame a white flash. Left in, it would make a light page's text white.
      document.querySelector("meta[name=color-scheme]").remove();
      document.open(); // keeps globals, but drops every listener
      addEventListener("DOMContentLoaded", markParsed);
      addEventListener("click", followLink);
      addEventListener("keydown", printWhole);
      document.addEventListener("load", suitCharts, { capture: true });
      addEventListener("error", (event) => report(`A script failed: ${event.error?.message ?? event.message}`));
      addEventListener("unhandledrejection", ({ reason }) => report(`A script failed: ${reason?.message ?? reason}`));
      addEventListener("securitypolicyviolation", ({ blockedURI }) => report(`The sandbox blocked ${blockedURI}`));
      addEventListener("load", async () => {
        await drawDiagrams();
        if (message.scroll) scrollTo({ top: message.scroll, behavior: "instant" });
        addEventListener("scroll", () => port.postMessage({ type: "scroll", top: scrollY }));
      });
      document.write(message.html);
      document.close();
    },
  };

  const report = (text) => port.postMessage({ type: "fault", text });

  // The frame may go nowhere, and would turn into an error page if it tried.
  function followLink(event) {
    const href = event.target.closest?.("a[href]")?.getAttribute("href");
    if (href === undefined || event.defaultPrevented || /^(#|javascript:)/.test(href)) return;
    event.preventDefault();
    if (URL.canParse(href)) port.postMessage({ type: "link", href: new URL(href).href });
    else report(`${href} is not part of this page.`);
  }

  async function drawDiagrams() {
    if (window.mermaid?.render) return; // the page loaded it, and draws its own
    const sources = new Map([...document.querySelectorAll(".mermaid")].map((node) => [node, node.textContent]));
    if (!sources.size) return;
    const script = Object.assign(document.createElement("script"), { src: "/lib/mermaid.js" });
    await new Promise((onload) => document.head.append(Object.assign(script, { onload, onerror: onload })));
    let drawn = 0;
    async function render(node, source) {
      node.innerHTML = (await mermaid.render(`diagram-${++drawn}`, source)).svg;
      const { style } = node.querySelector("svg");
      style.minWidth = `calc(${style.maxWidth} * 0.6)`; // any smaller is unreadable, so it scrolls
      node.style.overflowX = "auto";
      thinOut(node.querySelectorAll(".grid .tick text"));
    }
    async function draw() {
      for (const [node, source] of sources) {
        const { color, fontFamily } = getComputedStyle(node.parentElement);
        const dark = color.match(/\d+/g)[1] > 128; // going by the text around it
        mermaid.initialize({
          startOnLoad: false, suppressErrorRendering: true, fontFamily,
          theme: "base", themeVariables: palette(dark, fontFamily),
          flowchart: { minNodeWidth: 40 },
          sequence: { width: 110, height: 44, actorMargin: 30, diagramMarginX: 8, mirrorActors: false },
          gantt: { useWidth: Math.max(node.clientWidth, 480), fontSize: 13, sectionFontSize: 13, barHeight: 24 },
        });
        try {
          await render(node, source);
          const upright = source.replace(/^(\s*(?:flowchart|graph)) LR\b/, "$1 TD"); // as a phone needs it
          if (node.scrollWidth > node.clientWidth && upright !== source) await render(node, upright);
        } catch (error) {
          node.textContent = `${source}\nThis diagram cannot be drawn. ${error.message}`;
        }
      }
    }
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
    await draw();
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

  // Chart.js's own greys vanish on a dark ground. These show on either, and the page can still set its own.
  function suitCharts({ target }) {
    if (!target.src?.endsWith("/lib/chart.js") || !matchMedia("(prefers-color-scheme: dark)").matches) return;
    Chart.defaults.color = "#8b929e";
    Chart.defaults.scale.grid.color = "#8b929e33";
  }

  // Left to the browser, this key would print the viewer, with only as much of the page as fits on screen.
  function printWhole(event) {
    if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
    event.preventDefault();
    print();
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

  // For browsers that ignore Connection-Allowlist. It stops accidents only: a nested frame has them again.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  port.onmessage = ({ data }) => handlers[data.type](data);
  addEventListener("load", () => parent.postMessage("ready", "*", [port2]), { once: true });
})();
