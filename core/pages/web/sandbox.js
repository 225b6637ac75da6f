// The viewer's frame: loads a version into it, tries again until that works, and replaces it only when it is idle.

const STALL_MS = 10_000; // without a byte of the version, or without the frame starting
const POLL_MS = 50;
const STUCK_MS = 5000; // a page that claims to be busy but writes nothing
const DRAIN_MS = 30_000; // then a page that keeps starting writes is stopped from doing so

export class Sandbox {
  shown = null; // {version, html, writable}
  failing = false;
  pending = 0; // changes that the page has begun, by its own count
  #wanted = null; // {version, writable}
  #loading = null; // an AbortController
  #parent; #address; #listener; #frame; #port; #startTimer; #retryTimer;
  #failures = 0;
  #busy = false; // also between the writes of `await write(); write()`
  #lastActive = 0;

  // `listener` has ready(), message(message, port), abandoned(pending), saving() and changed().
  constructor(parent, address, listener) {
    this.#parent = parent;
    this.#address = address;
    this.#listener = listener;
    addEventListener("message", (event) => this.#accept(event));
  }

  get wantedVersion() {
    return this.#wanted?.version;
  }

  get hasFocus() {
    return document.activeElement === this.#frame;
  }

  show(version, writable) {
    if (this.#wanted?.version === version && this.#wanted.writable === writable && !this.#retryTimer) return;
    this.#wanted = { version, writable };
    this.#load();
  }

  isCurrent(port) {
    return port === this.#port;
  }

  post(message) {
    this.#port?.postMessage(message);
  }

  focus() {
    this.#frame?.contentWindow?.focus();
  }

  close() {
    this.#cancel();
    clearTimeout(this.#startTimer);
    this.#port?.close();
    this.#frame?.remove();
    this.#frame = this.#port = null;
  }

  #cancel() {
    this.#loading?.abort();
    clearTimeout(this.#retryTimer);
    this.#retryTimer = null;
  }

  async #load() {
    this.#cancel();
    const { signal } = (this.#loading = new AbortController());
    const wanted = this.#wanted;
    try {
      const html = wanted.version === this.shown?.version ? this.shown.html : await download(`${this.#address}/v/${wanted.version}`, signal);
      await this.#drain(signal);
      if (!signal.aborted) this.#mount({ ...wanted, html });
    } catch {
      if (!signal.aborted) this.#retry();
    }
  }

  #retry() {
    this.#cancel();
    this.failing = true;
    this.#retryTimer = setTimeout(() => this.#load(), Math.min(500 * 2 ** this.#failures++, 8000));
    this.#listener.changed();
  }

  // An `update` holds a function, which only the page that queued it can run.
  async #drain(signal) {
    const start = (this.#lastActive = performance.now());
    while (!signal.aborted && this.#busy) {
      if (this.#listener.saving()) this.#lastActive = performance.now();
      if (performance.now() - this.#lastActive > STUCK_MS) return;
      if (performance.now() - start > DRAIN_MS) this.post({ type: "closing" });
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  #mount(version) {
    this.#detach();
    this.shown = version;
    this.#frame = Object.assign(document.createElement("iframe"), { title: document.title, src: "/frame" });
    this.#frame.allow = "clipboard-write *"; // for Copy buttons; the frame's origin has no name but *
    this.#frame.sandbox = "allow-scripts allow-forms allow-modals";
    this.#frame.onload = () => this.#port || this.#expectStart(1000); // it may be the browser's error page
    this.#parent.replaceChildren(this.#frame);
    this.#listener.changed();
  }

  // The page is gone: replaced, reloading itself, or navigating where it may not.
  #detach() {
    this.#listener.abandoned(this.pending);
    this.#port = null;
    this.pending = 0;
    this.#busy = false;
    this.#expectStart(STALL_MS);
  }

  #expectStart(milliseconds) {
    clearTimeout(this.#startTimer);
    this.#startTimer = setTimeout(() => this.#retry(), milliseconds);
  }

  // The frame asks for its content when it loads, and again if it reloads itself.
  #accept({ source, data, ports: [port] }) {
    if (!port || data !== "ready" || source !== this.#frame?.contentWindow) return;
    if (this.#port) this.#detach();
    clearTimeout(this.#startTimer);
    const { version, writable } = this.shown;
    if (this.#retryTimer && version === this.#wanted.version && writable === this.#wanted.writable) this.#cancel(); // only late
    this.#port = port;
    port.onmessage = ({ data }) => this.#receive(data, port);
    this.#listener.ready();
  }

  #receive(message, port) {
    if (message.type === "write") return this.#listener.message(message, port); // even one sent as it went
    if (port !== this.#port) return;
    if (message.type === "pending") {
      this.pending = Math.max(Math.trunc(message.count) || 0, 0);
      this.#busy = true;
      this.#lastActive = performance.now();
    } else if (message.type === "idle") this.#busy = false;
    else if (message.type === "gone") this.#detach();
    else if (message.type === "incomplete") this.#retry();
    else if (message.type === "loaded") {
      if (this.#retryTimer || this.shown.version !== this.#wanted.version) return;
      this.failing = false;
      this.#failures = 0;
    } else return this.#listener.message(message);
    this.#listener.changed();
  }
}

// A time limit on silence, not on the whole: a large page on a slow link takes what it takes.
async function download(url, signal) {
  const stalled = new AbortController();
  const arm = () => setTimeout(() => stalled.abort(), STALL_MS);
  let timer = arm();
  try {
    const response = await fetch(url, { signal: AbortSignal.any([signal, stalled.signal]) });
    if (!response.ok) throw new Error(response.statusText);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let html = ""; ; timer = arm()) {
      const { done, value } = await reader.read();
      if (done) return html;
      html += value;
      clearTimeout(timer);
    }
  } finally {
    clearTimeout(timer);
  }
}
