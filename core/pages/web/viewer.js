// The trusted side of a page: it holds the connection, and passes the sandboxed frame only its own data.

import { Channel } from "./channel.js";
import { offerFile, offerLink } from "./offers.js";
import { Sandbox } from "./sandbox.js";
import { PageStorage } from "./storage.js";

const MAX_VALUE_BYTES = 256 * 1024;
const MOST_FAULTS = 10;
const MOST_SHEETS = 2000;
const ROLES = { collaborate: "Can edit", view: "View only" };

const $ = (selector) => document.querySelector(selector);
const changes = (number) => (number === 1 ? "1 change" : `${number.toLocaleString("en")} changes`);
const when = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const address = location.pathname;
const live = new Map(); // name -> the last message about that file
let state = new Map(); // key -> [key, JSON, revision]
let page, storage;
let pinned = null; // an old version that the user chose
let faults = new Set(); // of the version shown
let sent = 0, orphaned = 0; // changes in the channel, from the page shown and from pages that are gone
let scroll = 0, lost = 0, connecting = true, printing = false, ended = false;

const latest = () => page.versions.at(-1)[0];
const unsaved = () => Math.max(sandbox.pending, sent) + orphaned;

const fromServer = {
  page(message) {
    if (message.storage !== page?.storage) storage = new PageStorage(message.storage);
    page = message;
    for (const name of live.keys()) if (!page.capabilities.live_data.includes(name)) live.delete(name);
    for (const text of faults) sendFault(text); // any that were met while offline
    drawHeader();
    showVersion();
  },
  state(message) {
    state = new Map(message.entries.map((entry) => [entry[0], entry]));
    sandbox.post(message);
  },
  entry(message) {
    const [key, json] = message.entry;
    if (json === null) state.delete(key);
    else state.set(key, message.entry);
    sandbox.post(message);
  },
  live(message) {
    const before = live.get(message.name)?.json ?? null;
    live.set(message.name, { ...message, json: message.json ?? before });
    if (message.json !== null && message.json !== before) sandbox.post(message);
    drawStatus();
  },
};

// These come from the page's own scripts, and are not trusted.
const clicked = () => sandbox.hasFocus && navigator.userActivation.isActive;
const fromPage = new Map(Object.entries({
  scroll: ({ top }) => (scroll = Number(top)),
  sheets({ count }) {
    if (printing) return; // measured on paper
    const sheets = Math.min(Math.max(Math.trunc(count) || 1, 1), MOST_SHEETS);
    $("main").style.setProperty("--sheets", sheets);
    sandbox.post({ type: "sheets", sheets, screenHeight: $("iframe").clientHeight });
  },
  link: ({ href }) => offerLink(String(href), clicked()),
  file: ({ name, blob }) => offerFile(String(name), blob, clicked()),
  fault: ({ text }) => showFault(String(text).slice(0, 500).toWellFormed()),
  unsaved: ({ reason }) => showLost(1, String(reason).slice(0, 300)),
  store({ area, key, value }) {
    try {
      storage.write(String(area), String(key), value === null ? null : String(value));
    } catch (error) {
      showLost(1, `This browser could not store the page's data. ${error.message}`);
    }
  },
  async write(message, port) {
    const count = Math.max(Math.trunc(message.count) || 1, 1);
    const outcome = await save(message, count, port);
    port.postMessage({ ...outcome, type: "answer", id: message.id });
    if (outcome.error) showLost(count, outcome.error);
    else if (!outcome.written && !sandbox.isCurrent(port)) showLost(count, "The page reloaded before it could try again.");
    drawStatus();
  },
}));

const sandbox = new Sandbox($("main"), address, {
  message: (message, port) => fromPage.get(message.type)?.(message, port),
  saving: () => channel.unsaved > 0,
  changed: drawStatus,
  ready() {
    const { html, writable } = sandbox.shown;
    faults = new Set();
    $("#fault").hidden = true;
    sandbox.post({ type: "state", entries: [...state.values()] });
    for (const message of live.values()) if (message.json !== null) sandbox.post(message);
    sandbox.post({ type: "document", html, writable, scroll, capabilities: page.capabilities, storage: storage.read() });
    if (!$("header").contains(document.activeElement)) sandbox.focus(); // so that keys scroll the page
  },
  abandoned(pending) {
    if (pending > sent) showLost(pending - sent, "The page was reloaded first.");
    orphaned += sent;
    sent = 0;
  },
});

const channel = new Channel(`${location.origin.replace("http", "ws")}${address}/channel`, {
  message: (message) => fromServer[message.type](message),
  changed() {
    connecting = false;
    drawStatus();
  },
  refused() {
    if (unsaved()) showLost(unsaved(), "The page closed before the server confirmed it.", "may not have been saved");
    ended = true;
    sandbox.close();
    for (const element of document.querySelectorAll("header, main, .banner:not(#lost)")) element.remove();
    $("#ended").hidden = false;
    document.title = "Closed";
  },
});

async function save({ key, json, expected }, count, port) {
  const write = {
    key: String(key).slice(0, 1000).toWellFormed(),
    json: json === null ? null : String(json).toWellFormed(),
    expected: expected === null ? null : Number(expected) || 0,
  };
  if (!sandbox.shown.writable) return { error: "You can view this page, not change it." };
  if (write.json?.length > MAX_VALUE_BYTES) return { error: "A value is 256 KiB at most." };
  const tally = (step) => (sandbox.isCurrent(port) ? (sent += step) : (orphaned += step));
  tally(count);
  const { written, error } = await channel.write(write);
  tally(-count);
  // A plain write has no condition to fail. It comes back unwritten when its error was lost with a connection.
  return !written && write.expected === null ? { error: error ?? "The server refused it." } : { written, error };
}

function showVersion() {
  sandbox.show(pinned ?? latest(), page.capabilities.shared_state && page.role !== "view" && pinned === null);
  drawStatus();
}

// Shown by the viewer, since few pages look at the outcome of a write.
function showLost(number, reason, outcome = "could not be saved") {
  lost = ($("#lost").hidden ? 0 : lost) + number;
  $("#lost span").textContent = `${changes(lost)} ${outcome}. ${reason}`;
  $("#lost").hidden = false;
}

// Only the owner can have the page fixed, and the first error is usually the cause of the rest.
function showFault(text) {
  if (page.role !== "own" || faults.has(text) || faults.size >= MOST_FAULTS) return;
  faults.add(text);
  sendFault(text);
  if (faults.size > 1) return;
  $("#fault q").textContent = text;
  $("#fault").hidden = false;
}

function sendFault(text) {
  channel.send({ type: "fault", version: sandbox.shown.version, text });
}

function drawHeader() {
  document.title = $("#title").textContent = page.title;
  $("#role").textContent = ROLES[page.role] ?? (page.shared ? "Shared" : "Private");
  const label = (number, created) => `Version ${number}${number === latest() ? "" : ` · ${when(created)}`}`;
  $("#versions").replaceChildren(...page.versions.map((version) => new Option(label(...version), version[0])).reverse());
}

function drawStatus() {
  if (ended) return;
  const offline = !channel.online && !(connecting && !page);
  const shown = sandbox.shown?.version;
  const behind = shown !== undefined && shown !== sandbox.wantedVersion;
  const notes = [];
  if (offline) notes.push("The page server is out of reach, so what you see may be out of date.");
  if (offline && unsaved()) notes.push(`${changes(unsaved())} not saved yet. Keep this tab open: saving goes on when it is back.`);
  if (sandbox.failing) notes.push(`Version ${sandbox.wantedVersion} could not be loaded. Trying again.`);
  else if (behind && sandbox.pending) notes.push(`Version ${sandbox.wantedVersion} opens once your changes are saved.`);
  for (const { error, json, stale_since } of live.values()) {
    const stale = stale_since && json !== null ? `\nShowing its last good data, from before ${when(stale_since)}.` : "";
    if (error) notes.push(error + stale);
  }
  update($("#trouble"), { textContent: notes.join("\n"), hidden: !notes.length });

  const isLive = page?.capabilities.live_data.length || page?.capabilities.shared_state;
  const warning =
    (offline && "Reconnecting") ||
    (sandbox.failing && "Loading") ||
    (pinned !== null && "Old version") ||
    (live.values().some(({ error }) => error) && "Check the data");
  update($("#status"), { textContent: warning || (unsaved() ? "Saving" : isLive ? "Live" : ""), className: warning ? "away" : "" });
  update($("#versions"), { value: String(shown ?? ""), hidden: shown === undefined }); // never one that is not on screen
}

// Rewriting an unchanged alert would have a screen reader announce it again.
function update(element, properties) {
  for (const [name, value] of Object.entries(properties)) if (element[name] !== value) element[name] = value;
}

$("#versions").onchange = ({ target }) => {
  pinned = Number(target.value) === latest() ? null : Number(target.value);
  showVersion();
};
for (const banner of document.querySelectorAll(".banner")) {
  banner.onclick = ({ target }) => void (banner.hidden ||= target.matches("a, button"));
}
addEventListener("beforeprint", () => (printing = true));
addEventListener("afterprint", () => (printing = false));
$("#print").onclick = () => sandbox.post({ type: "print" });
addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "p" || !(event.ctrlKey || event.metaKey) || event.shiftKey || ended) return;
  event.preventDefault();
  $("#print").click();
});
addEventListener("beforeunload", (event) => void (!ended && unsaved() && event.preventDefault()));
addEventListener("storage", (event) => {
  const change = storage?.changeIn(event);
  if (change) sandbox.post({ type: "stored", ...change });
});
history.replaceState(null, "", address); // drop the spent sign-in secret
