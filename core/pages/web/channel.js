// The viewer's connection to the server. It notices when it is dead, and sends each write until it is answered.

const REFUSED = 4403;
const PING_MS = 2500;
const SILENCE_MS = 7000; // without an answer, after which the connection counts as dead
const SLOWEST_BYTES_PER_MS = 8; // a large write delays the answer
const MOST_IN_FLIGHT = 64;

export class Channel {
  online = false;
  #writer = crypto.randomUUID(); // with a write's id, lets the server recognise a repeat
  #outbox = new Map(); // id -> {write, resolve, sentAt}, in order
  #socket; #url; #listener; #pinger;
  #lastId = 0;
  #lastSent = 0; // on this socket
  #revision = 0;
  #failures = 0;
  #waitingSince = null;

  // `listener` has message(message), changed() and refused().
  constructor(url, listener) {
    this.#url = url;
    this.#listener = listener;
    this.#connect();
    this.#pinger = setInterval(() => this.#ping(), PING_MS);
  }

  get unsaved() {
    return this.#outbox.size;
  }

  // Resolves with {written} or {error}, however many connections that takes.
  write(fields) {
    const { promise, resolve } = Promise.withResolvers();
    this.#outbox.set(++this.#lastId, { write: { ...fields, id: this.#lastId, writer: this.#writer }, resolve });
    this.#flush();
    return promise;
  }

  send(message) {
    if (this.online) this.#socket.send(JSON.stringify(message));
  }

  #connect() {
    this.#socket = new WebSocket(this.#url);
    this.#waitingSince = performance.now();
    this.#lastSent = 0;
    let line = ""; // a long message comes in pieces
    this.#socket.onmessage = ({ data }) => {
      this.#waitingSince = null;
      line += data;
      if (!data.endsWith("\n")) return;
      const message = JSON.parse(line);
      line = "";
      this.#receive(message);
    };
    this.#socket.onclose = ({ code }) => this.#disconnect(code);
  }

  #receive(message) {
    if (message.type === "pong") return;
    if (message.type === "answer") {
      this.#outbox.get(message.id).resolve(message);
      this.#outbox.delete(message.id);
      return this.#flush();
    }
    this.#revision = Math.max(this.#revision, message.revision ?? message.entry?.[2] ?? 0);
    if (message.type === "page") {
      this.online = true;
      this.#failures = 0;
      this.#flush();
    }
    this.#listener.message(message);
  }

  #flush() {
    if (!this.online) return;
    for (const [id, item] of this.#outbox.entries().take(MOST_IN_FLIGHT)) {
      if (id <= this.#lastSent) continue;
      this.send({ ...item.write, sent_at: item.sentAt });
      item.sentAt ??= this.#revision;
      this.#lastSent = id;
    }
  }

  // A browser does not report dropped traffic, and answers WebSocket pings out of a script's sight.
  #ping() {
    if (!this.#socket) return;
    if (this.#waitingSince === null) {
      this.#waitingSince = performance.now();
      return this.send({ type: "ping" });
    }
    const uploading = this.online ? (this.#outbox.values().next().value?.write.json?.length ?? 0) : 0;
    if (performance.now() - this.#waitingSince > SILENCE_MS + uploading / SLOWEST_BYTES_PER_MS) this.#disconnect();
  }

  #disconnect(code) {
    this.#socket.onmessage = this.#socket.onclose = null; // closing a dead socket can take a minute
    this.#socket.close();
    this.#socket = null;
    this.online = false;
    if (code === REFUSED) {
      clearInterval(this.#pinger);
      return this.#listener.refused();
    }
    setTimeout(() => this.#connect(), Math.min(200 * 2 ** this.#failures++, 3000));
    this.#listener.changed();
  }
}
