// `window.etabli`: live data and shared state.

import { port } from "./frame-port.js";

const live = new Map(); // name -> JSON
const liveListeners = new Set(); // [name, callback]
const stateListeners = new Set();
const awaited = new Map(); // id of a write -> its promise's {resolve, reject}
const updates = []; // {key, change, resolve, reject}, run in turn: a tab need not race itself
const parsed = Promise.withResolvers();
let entries = new Map(); // key -> [key, JSON, revision]
let capabilities, lastWrite = 0, pending = 0, closing = false;

// Callbacks wait for the document, so that they can draw into it; one that throws does not stop the others.
const notify = (callback, read) => parsed.promise.then(() => callback(read())).catch(reportError);
const notifyLive = ([name, callback]) => live.has(name) && notify(callback, () => JSON.parse(live.get(name)));
const everything = () => Object.fromEntries(entries.values().map(([key, json]) => [key, JSON.parse(json)]));
const notifyState = (callback) => notify(callback, everything);

function needState() {
  if (!capabilities.shared_state) throw new Error("This page does not have the shared_state capability.");
}

// The viewer is told how many changes are under way, so that it does not replace the page in the middle.
async function tracked(change) {
  port.postMessage({ type: "pending", count: ++pending });
  try {
    if (closing) throw unsaved(new Error("A new version of the page is opening."));
    return await change();
  } finally {
    port.postMessage({ type: "pending", count: --pending });
    // In a later task: the code that awaited this change may be about to start another.
    if (!pending) setTimeout(() => pending || port.postMessage({ type: "idle" }));
  }
}

function unsaved(error) {
  port.postMessage({ type: "unsaved", reason: error.message });
  return error;
}

// `count` is the number of the page's changes that this write carries.
function write(key, value, expected = null, count = 1) {
  return new Promise((resolve, reject) => {
    try {
      needState();
      const json = JSON.stringify(value) ?? null; // undefined removes the key
      port.postMessage({ type: "write", id: ++lastWrite, key: String(key), json, expected, count });
      awaited.set(lastWrite, { resolve, reject });
    } catch (error) {
      throw unsaved(error);
    }
  });
}

async function entry(key) {
  needState();
  const [, json, revision] = entries.get(String(key).toWellFormed()) ?? [key, undefined, 0];
  return { value: json && JSON.parse(json), revision };
}

// Updates that wait in a row for one key go as one write, so a long queue costs one round trip.
async function runUpdates() {
  while (updates.length) {
    const end = updates.findIndex(({ key }) => key !== updates[0].key);
    const batch = updates.slice(0, end < 0 ? undefined : end);
    await commit(batch).catch((error) => batch.forEach(({ reject }) => reject(error)));
    updates.splice(0, batch.length);
  }
}

async function commit(batch) {
  const [{ key }] = batch;
  for (let attempt = 0; ; attempt++) {
    let { value, revision } = await entry(key);
    const results = new Map();
    for (const update of batch) {
      try {
        const next = await update.change(copy(value));
        value = copy(next);
        results.set(update, next);
      } catch (error) {
        update.reject(error);
      }
    }
    batch = [...results.keys()];
    if (!batch.length || (await write(key, value, revision, batch.length))) {
      return results.forEach((next, { resolve }) => resolve(next));
    }
    await new Promise((resolve) => setTimeout(resolve, Math.random() * Math.min(2 ** attempt, 200)));
  }
}

function copy(value) {
  const json = JSON.stringify(value);
  return json && JSON.parse(json);
}

const state = {
  writable: false,
  entry,
  get: async (key) => (await entry(key)).value,
  set: async (key, value) => void (await tracked(() => write(key, value))),
  delete: (key) => state.set(key, undefined),
  compareAndSet: (key, revision, value) => tracked(() => write(key, value, Number(revision))),
  update: (key, change) => tracked(() => new Promise((resolve, reject) => {
    if (updates.push({ key: String(key), change, resolve, reject }) === 1) queueMicrotask(runUpdates);
  })),
  subscribe(callback) {
    needState();
    stateListeners.add(callback);
    notifyState(callback);
    return () => void stateListeners.delete(callback);
  },
};

window.etabli = {
  state,
  live(file, callback) {
    const listener = [file.replace(/^\.\//, ""), callback];
    if (!capabilities.live_data.includes(listener[0])) throw new Error(`${file} is not in this page's live_data.`);
    liveListeners.add(listener);
    notifyLive(listener);
    return () => void liveListeners.delete(listener);
  },
};

export function startApi(message) {
  capabilities = message.capabilities;
  state.writable = message.writable;
  addEventListener("DOMContentLoaded", parsed.resolve);
}

export const apiHandlers = {
  state(message) {
    entries = new Map(message.entries.map((entry) => [entry[0], entry]));
    stateListeners.forEach(notifyState);
  },
  entry({ entry }) {
    if (entry[1] === null) entries.delete(entry[0]);
    else entries.set(entry[0], entry);
    stateListeners.forEach(notifyState);
  },
  live({ name, json }) {
    live.set(name, json);
    for (const listener of liveListeners) if (listener[0] === name) notifyLive(listener);
  },
  answer({ id, error, written }) {
    const { resolve, reject } = awaited.get(id);
    awaited.delete(id);
    error ? reject(new Error(error)) : resolve(written);
  },
  closing: () => (closing = true),
};
