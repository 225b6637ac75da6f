// With an opaque origin, localStorage, sessionStorage and cookies throw. These stand in, and the viewer keeps their data.

import { port } from "./frame-port.js";
import { MAX_CHARACTERS, weigh } from "./storage.js";

const areas = {};

class Area {
  items = new Map();
  #used = 0;

  constructor(name, entries) {
    this.name = name;
    for (const entry of entries) this.apply(...entry);
  }

  get(key) {
    return this.items.get(key) ?? null;
  }

  apply(key, value) {
    this.#used += weigh(key, value) - weigh(key, this.get(key));
    if (value === null) this.items.delete(key);
    else this.items.set(key, value);
  }

  set(key, value) {
    if (value !== null && this.#used + weigh(key, value) - weigh(key, this.get(key)) > MAX_CHARACTERS) {
      throw new DOMException("A page can store 1 MiB.", "QuotaExceededError");
    }
    this.apply(key, value);
    port.postMessage({ type: "store", area: this.name, key, value });
  }
}

// A proxy, since `storage.name = value` and `Object.keys(storage)` are as usual as the methods.
function asStorage(area) {
  const methods = Object.setPrototypeOf({
    get length() { return area.items.size; },
    key: (index) => [...area.items.keys()][index] ?? null,
    getItem: (key) => area.get(String(key)),
    setItem: (key, value) => area.set(String(key), String(value)),
    removeItem: (key) => area.set(String(key), null),
    clear: () => area.items.forEach((_, key) => area.set(key, null)),
  }, Storage.prototype);
  return new Proxy(methods, {
    get: (_, key) => (key in methods ? methods[key] : area.items.get(key)),
    set: (_, key, value) => (methods.setItem(key, value), true),
    has: (_, key) => key in methods || area.items.has(key),
    deleteProperty: (_, key) => (methods.removeItem(key), true),
    ownKeys: () => [...area.items.keys()],
    getOwnPropertyDescriptor: (_, key) =>
      area.items.has(key) ? { value: area.get(key), enumerable: true, configurable: true, writable: true } : undefined,
  });
}

// An expiry in the past removes a cookie. Other attributes are ignored.
function setCookie(text) {
  const [, name, value] = /^([^=;]*)=?([^;]*)/.exec(text);
  const expired = /;\s*max-age=(0+\b|-)/i.test(text) || Date.parse(/;\s*expires=([^;]*)/i.exec(text)?.[1]) < Date.now();
  areas.cookies.set(name.trim(), expired ? null : value.trim());
}

export function startStorage(stored) {
  for (const [name, entries] of Object.entries(stored)) areas[name] = new Area(name, entries);
  Object.defineProperty(window, "localStorage", { value: asStorage(areas.local) });
  Object.defineProperty(window, "sessionStorage", { value: asStorage(areas.session) });
  Object.defineProperty(document, "cookie", {
    get: () => [...areas.cookies.items].map((pair) => pair.join("=")).join("; "),
    set: setCookie,
  });
}

// From another tab of this page.
export function stored({ area, key, value }) {
  const oldValue = areas[area].get(key);
  areas[area].apply(key, value);
  if (area === "local") dispatchEvent(new StorageEvent("storage", { key, oldValue, newValue: value }));
}
