// A page's own localStorage, sessionStorage and cookies, kept under a prefix in the viewer's storage.

export const MAX_CHARACTERS = 2 ** 20; // for each area; all pages of a server share the browser's quota
const AREAS = { local: "localStorage", session: "sessionStorage", cookies: "localStorage" };

export class PageStorage {
  #id;
  #used = {}; // by area

  constructor(id) {
    this.#id = id;
  }

  // By area, its [key, value] pairs.
  read() {
    return Object.fromEntries(Object.keys(AREAS).map((area) => [area, this.#entries(area)]));
  }

  // A value of null removes the key. Throws if the page or the browser has no room.
  write(area, key, value) {
    const storage = window[AREAS[area]];
    const name = this.#prefix(area) + key;
    const used = this.#used[area] + weigh(key, value) - weigh(key, storage.getItem(name));
    if (used > MAX_CHARACTERS && value !== null) throw new Error("Its storage is full.");
    if (value === null) storage.removeItem(name);
    else storage.setItem(name, value);
    this.#used[area] = used;
  }

  // What another tab's `storage` event means for this page, if anything.
  changeIn({ key, oldValue, newValue }) {
    const area = Object.keys(AREAS).find((area) => key?.startsWith(this.#prefix(area)));
    if (!area) return null;
    const name = key.slice(this.#prefix(area).length);
    this.#used[area] += weigh(name, newValue) - weigh(name, oldValue);
    return { area, key: name, value: newValue };
  }

  #prefix(area) {
    return `${this.#id}/${area}/`;
  }

  #entries(area) {
    const prefix = this.#prefix(area);
    let entries = [];
    try {
      entries = Object.entries(window[AREAS[area]]).filter(([name]) => name.startsWith(prefix));
    } catch {} // the browser's settings block storage; `write` reports it
    entries = entries.map(([name, value]) => [name.slice(prefix.length), value]);
    this.#used[area] = entries.reduce((sum, entry) => sum + weigh(...entry), 0);
    return entries;
  }
}

// With room for the prefix, so that many tiny keys count too.
export function weigh(key, value) {
  return value === null ? 0 : key.length + value.length + 25;
}
