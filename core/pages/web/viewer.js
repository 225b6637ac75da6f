// The trusted side of a page: it holds the connection, and passes the sandboxed frame only its own data.

const REFUSED = 4403;
const MAX_VALUE_BYTES = 256 * 1024;
const ROLES = { collaborate: "Can edit", view: "View only" };
const LOST = "The connection to the page server was lost; the change may not have been saved.";

const $ = (selector) => document.querySelector(selector);
const address = location.pathname;
const live = new Map(); // name -> the last message about that file
const awaited = new Map(); // id of a write -> how to answer the frame that made it
let state = new Map(); // key -> [key, JSON, revision]
let socket, page, frame, port;
let shown; // {version, html}
let pinned = null; // an old version that the user chose
let scroll = 0, lastWrite = 0, failures = 0, ended = false, faulted = false;

const latest = () => page.versions.at(-1)[0];
const writable = () => page.capabilities.shared_state && page.role !== "view" && pinned === null;

const handlers = {
  page(message) {
    page = message;
    failures = 0;
    for (const name of live.keys()) if (!page.capabilities.live_data.includes(name)) live.delete(name);
    drawHeader();
    show(pinned ?? latest());
  },
  state(message) {
    state = new Map(message.entries.map((entry) => [entry[0], entry]));
    port?.postMessage(message);
  },
  entry(message) {
    const [key, json] = message.entry;
    if (json === null) state.delete(key);
    else state.set(key, message.entry);
    port?.postMessage(message);
  },
  live(message) {
    const before = live.get(message.name)?.json ?? null;
    live.set(message.name, { ...message, json: message.json ?? before }); // an error keeps the last good data
    if (message.json !== null && message.json !== before) port?.postMessage(message);
    drawTrouble();
  },
  answer(message) {
    awaited.get(message.id)?.(message);
    awaited.delete(message.id);
  },
};

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}${address}/channel`);
  let line = ""; // a long message comes in pieces
  socket.onmessage = ({ data }) => {
    line += data;
    if (!data.endsWith("\n")) return;
    const message = JSON.parse(line);
    line = "";
    handlers[message.type](message);
  };
  socket.onclose = ({ code }) => {
    for (const id of awaited.keys()) handlers.answer({ id, error: LOST });
    if (code === REFUSED) return end();
    drawStatus("Reconnecting", "away");
    setTimeout(connect, Math.min(200 * 2 ** failures++, 3000));
  };
}

function end() {
  ended = true;
  for (const selector of ["main", "header", "#trouble", "#fault", "#leaving"]) $(selector).remove();
  $("#ended").hidden = false;
  document.title = "Closed";
}

async function show(version) {
  const isShown = () => shown?.version === version && shown.canWrite === writable();
  if (isShown()) return;
  const response = await fetch(`${address}/v/${version}`);
  const html = await response.text();
  if (!response.ok || ended || version !== (pinned ?? latest())) return;
  if (isShown()) return; // by an earlier call, and the user may already be typing in it
  shown = { version, html, canWrite: writable() };
  port?.close();
  port = null;
  $("#fault").hidden = true;
  faulted = false;
  frame = Object.assign(document.createElement("iframe"), { title: page.title, src: "/frame" });
  frame.allow = "clipboard-write *"; // for Copy buttons; the frame's origin has no name but *
  frame.sandbox = "allow-scripts allow-forms allow-modals";
  $("main").replaceChildren(frame);
}

// The frame asks for its content when it loads, and again if it reloads itself.
addEventListener("message", (event) => {
  if (event.source !== frame?.contentWindow || event.data !== "ready" || !event.ports[0]) return;
  port?.close();
  const from = (port = event.ports[0]);
  port.onmessage = ({ data }) => hear(data, from);
  port.postMessage({ type: "state", entries: [...state.values()] });
  for (const message of live.values()) if (message.json !== null) port.postMessage(message);
  const { capabilities } = page;
  port.postMessage({ type: "document", html: shown.html, capabilities, writable: shown.canWrite, scroll });
  if (!$("header").contains(document.activeElement)) frame.contentWindow.focus(); // so that keys scroll the page
});

// Whatever the frame says comes from the page's own scripts, and is not trusted.
function hear(message, from) {
  if (message.type === "scroll") scroll = Number(message.top);
  if (message.type === "link") offerLink(String(message.href));
  if (message.type === "fault") showFault(String(message.text));
  if (message.type === "write") write(message, from);
}

function write({ id, key, json, expected }, from) {
  const answer = (outcome) => from.postMessage({ ...outcome, type: "answer", id });
  const [name, value] = [String(key).slice(0, 1000).toWellFormed(), json === null ? null : String(json).toWellFormed()];
  if (!writable()) return answer({ error: "You can view this page, not change it." });
  if (value?.length > MAX_VALUE_BYTES) return answer({ error: "A value is 256 KiB at most." });
  if (socket.readyState !== WebSocket.OPEN) return answer({ error: "The page server is out of reach." });
  awaited.set(++lastWrite, answer);
  socket.send(JSON.stringify({ id: lastWrite, key: name, json: value, expected: expected === null ? null : Number(expected) }));
}

// An address can carry data away, so the user sees all of it and follows it themselves.
function offerLink(href) {
  if (!/^(https?|mailto):/.test(href) || !URL.canParse(href) || !$("#leaving").hidden) return;
  Object.assign($("#leaving a"), { href, textContent: new URL(href).href });
  $("#leaving").hidden = false;
}

// Only the owner can have the page mended, and the first fault is usually the cause of the rest.
function showFault(text) {
  if (page.role !== "own" || faulted) return;
  faulted = true;
  $("#fault q").textContent = text.slice(0, 300);
  $("#fault").hidden = false;
}

function drawHeader() {
  document.title = $("#title").textContent = page.title;
  $("#role").textContent = ROLES[page.role] ?? (page.shared ? "Shared" : "Private");
  const options = page.versions.map(([number, created]) => {
    const when = new Date(created * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    return new Option(`Version ${number}${number === latest() ? "" : ` · ${when}`}`, number);
  });
  $("#versions").replaceChildren(...options.reverse());
  Object.assign($("#versions"), { value: pinned ?? latest(), hidden: false });
  const { live_data, shared_state } = page.capabilities;
  if (pinned !== null) drawStatus("Old version", "away");
  else drawStatus(live_data.length || shared_state ? "Live" : "", "");
  drawTrouble();
}

function drawStatus(textContent, className) {
  Object.assign($("#status"), { textContent, className });
}

function drawTrouble() {
  const textContent = [...live.values()].flatMap((message) => message.error || []).join("\n");
  Object.assign($("#trouble"), { textContent, hidden: !textContent });
}

$("#versions").onchange = ({ target }) => {
  pinned = Number(target.value) === latest() ? null : Number(target.value);
  drawHeader();
  show(pinned ?? latest());
};
$("#leaving").onclick = ({ target }) => ($("#leaving").hidden = target.matches("a, button"));
$("#fault button").onclick = () => ($("#fault").hidden = true);
history.replaceState(null, "", address); // drop the spent sign-in secret
connect();
