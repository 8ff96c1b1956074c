// The connection to the broker, which comes back by itself.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import type { Door } from "./door.js";
import { ReachError } from "./errors.js";
import { MAX_FRAME_BYTES, asCall, asReply, envelopeOf, readFrame } from "./frames.js";
import type { Fields, Frame } from "./frames.js";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
const JITTER_MS = 500;
const MISSED_PINGS = 3;
const REGISTER_MS = 20_000;
const OFFLINE_MS = 60_000; // that a call waits for the broker
const FINAL = ["FORBIDDEN", "UNAUTHORIZED", "INVALID_ENVELOPE"]; // trying again would change nothing

export class Link extends EventEmitter {
  #socket?: WebSocket;
  #online = false;
  #hasRegistered = false;
  #replies = new Map<unknown, (frame?: Frame) => void>();

  constructor(private door: Door, private registration: Fields, private onFrame: (frame: Frame) => void) {
    super();
    this.setMaxListeners(0);
  }

  /** Until `stop`. Rejects if the broker will never take this agent. */
  async stayConnected(stop: AbortSignal): Promise<void> {
    stop.addEventListener("abort", () => this.#socket?.close(1000));
    for (let pause = FIRST_PAUSE_MS; !stop.aborted; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        await this.#connected();
        pause = FIRST_PAUSE_MS;
      } catch (error) {
        const { code, message } = error as ReachError;
        // After a break, the broker may not have noticed yet that the old connection is dead.
        if (FINAL.includes(code) || (code === "AGENT_ID_TAKEN" && !this.#hasRegistered)) throw error;
        if (!stop.aborted) console.warn(`The broker cannot be reached (${message || code}).`);
      }
      await sleep(pause + Math.random() * JITTER_MS, null, { signal: stop }).catch(() => {});
    }
  }

  /** Lost if there is no connection. The broker asks again for what it still wants. */
  send(text: string): Promise<void> {
    return new Promise((sent) => (this.#socket?.readyState === WebSocket.OPEN ? this.#socket.send(text, () => sent()) : sent()));
  }

  /** Its reply. After a break it is sent again, and the broker knows it by its task's id. */
  async request(type: string, payload: Fields, more: Fields = {}): Promise<Frame> {
    const id = randomUUID();
    const text = asCall(envelopeOf(type, this.registration.id, payload, more), id);
    if (Buffer.byteLength(text) > MAX_FRAME_BYTES) {
      throw new ReachError("INVALID_ENVELOPE", "The message is too large, its data aside.");
    }
    for (;;) {
      if (!this.#online) {
        await once(this, "online", { signal: AbortSignal.timeout(OFFLINE_MS) }).catch(() => {
          throw new ReachError("BROKER_UNREACHABLE", "There is no connection to it.");
        });
      }
      const reply = await this.#exchange(id, text);
      if (reply) return reply;
    }
  }

  /** Undefined if the connection broke. */
  async #exchange(id: string, text: string): Promise<Frame | undefined> {
    const frame = await new Promise<Frame | undefined>((resolve) => {
      this.#replies.set(id, resolve);
      this.send(text);
    });
    this.#replies.delete(id);
    if (frame?.type === "ERROR") throw new ReachError(frame.payload.code, frame.payload.message, frame.payload.output_data);
    return frame;
  }

  async #connected(): Promise<void> {
    const options = { headers: this.door.headers, maxPayload: 2 * MAX_FRAME_BYTES, perMessageDeflate: false };
    const socket = (this.#socket = new WebSocket(this.door.socketUrl, options));
    const silence = { timer: setTimeout(() => socket.terminate(), REGISTER_MS) };
    const closed = new Promise<void>((resolve) => {
      socket.on("error", () => {}).on("close", () => {
        this.#online = false;
        for (const settle of this.#replies.values()) settle();
        resolve();
      });
    });
    socket.on("message", (data) => {
      silence.timer.refresh();
      this.#take(socket, data.toString());
    });
    try {
      await once(socket, "open").catch((error) => {
        throw / 40[13]$/.test(error.message) ? new ReachError("UNAUTHORIZED", "The broker wants another token.") : error;
      });
      const reply = await this.#exchange("hello", asCall(envelopeOf("REGISTER", this.registration.id, this.registration), "hello"));
      if (!reply) throw new Error("it hung up");
      clearTimeout(silence.timer);
      silence.timer = setTimeout(() => socket.terminate(), (MISSED_PINGS + 0.5) * reply.payload.heartbeat_ms);
      this.#online = this.#hasRegistered = true;
      this.emit("online");
      await closed;
    } finally {
      clearTimeout(silence.timer);
      socket.terminate();
      await closed;
    }
  }

  #take(socket: WebSocket, text: string): void {
    let frame;
    try {
      frame = readFrame(text);
    } catch {
      return socket.terminate();
    }
    if (frame.isReply) this.#replies.get(frame.id)?.(frame);
    else if (frame.type === "PING") this.send(asReply(envelopeOf("PONG", this.registration.id, {}), frame.id));
    else this.onFrame(frame);
  }
}
