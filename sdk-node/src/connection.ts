// The connection to the broker, which reconnects by itself.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import type { GatewayClient } from "./client.js";
import { ReachError } from "./errors.js";
import { MAX_FRAME_BYTES, encodeCall, encodeReply, envelopeOf, readFrame } from "./frames.js";
import type { Fields, Frame } from "./frames.js";

const FIRST_DELAY_MS = 1000;
const MAX_DELAY_MS = 30_000;
const JITTER_MS = 500;
const MISSED_PINGS = 3;
const REGISTER_TIMEOUT_MS = 20_000;
const OFFLINE_TIMEOUT_MS = 60_000; // how long a call waits for a connection
const FATAL_CODES = ["FORBIDDEN", "UNAUTHORIZED", "INVALID_ENVELOPE"]; // trying again would change nothing

export class BrokerConnection extends EventEmitter {
  #socket?: WebSocket;
  #online = false;
  #hasRegistered = false;
  #replies = new Map<unknown, (frame?: Frame) => void>();

  constructor(private gateway: GatewayClient, private registration: Fields, private onFrame: (frame: Frame) => void) {
    super();
    this.setMaxListeners(0);
  }

  /** Runs until `stop`. Rejects if the broker will never accept the agent. */
  async stayConnected(stop: AbortSignal): Promise<void> {
    stop.addEventListener("abort", () => this.#socket?.close(1000));
    for (let delay = FIRST_DELAY_MS; !stop.aborted; delay = Math.min(2 * delay, MAX_DELAY_MS)) {
      try {
        await this.#serveOnce();
        delay = FIRST_DELAY_MS;
      } catch (error) {
        const { code, message } = error as ReachError;
        // After a reconnect, the broker may not have noticed yet that the old connection is dead.
        if (FATAL_CODES.includes(code) || (code === "AGENT_ID_TAKEN" && !this.#hasRegistered)) throw error;
        if (!stop.aborted) console.warn(`The broker cannot be reached (${message || code}).`);
      }
      await sleep(delay + Math.random() * JITTER_MS, null, { signal: stop }).catch(() => {});
    }
  }

  /** Drops the frame if there is no connection. The broker repeats unanswered requests. */
  send(text: string): Promise<void> {
    return new Promise((sent) => (this.#socket?.readyState === WebSocket.OPEN ? this.#socket.send(text, () => sent()) : sent()));
  }

  /** Returns the reply. A reconnect resends the request, which the broker deduplicates. */
  async request(type: string, payload: Fields, extra: Fields = {}): Promise<Frame> {
    const id = randomUUID();
    const text = encodeCall(envelopeOf(type, this.registration.id, payload, extra), id);
    if (Buffer.byteLength(text) > MAX_FRAME_BYTES) {
      throw new ReachError("INVALID_ENVELOPE", "The message is too large, its data aside.");
    }
    for (;;) {
      if (!this.#online) {
        await once(this, "online", { signal: AbortSignal.timeout(OFFLINE_TIMEOUT_MS) }).catch(() => {
          throw new ReachError("BROKER_UNREACHABLE", "There is no connection to it.");
        });
      }
      const reply = await this.#exchange(id, text);
      if (reply) return reply;
    }
  }

  /** Returns the reply, or undefined if the connection broke. */
  async #exchange(id: string, text: string): Promise<Frame | undefined> {
    const frame = await new Promise<Frame | undefined>((resolve) => {
      this.#replies.set(id, resolve);
      this.send(text);
    });
    this.#replies.delete(id);
    if (frame?.type === "ERROR") throw new ReachError(frame.payload.code, frame.payload.message, frame.payload.output_data);
    return frame;
  }

  async #serveOnce(): Promise<void> {
    const options = { headers: this.gateway.headers, maxPayload: 2 * MAX_FRAME_BYTES, perMessageDeflate: false };
    const socket = (this.#socket = new WebSocket(this.gateway.socketUrl, options));
    const watchdog = { timer: setTimeout(() => socket.terminate(), REGISTER_TIMEOUT_MS) };
    const closed = new Promise<void>((resolve) => {
      socket.on("error", () => {}).on("close", () => {
        this.#online = false;
        for (const settle of this.#replies.values()) settle();
        resolve();
      });
    });
    socket.on("message", (data) => {
      watchdog.timer.refresh();
      this.#onMessage(socket, data.toString());
    });
    try {
      await once(socket, "open").catch((error) => {
        throw / 40[13]$/.test(error.message) ? new ReachError("UNAUTHORIZED", "The broker wants another token.") : error;
      });
      const reply = await this.#exchange("hello", encodeCall(envelopeOf("REGISTER", this.registration.id, this.registration), "hello"));
      if (!reply) throw new Error("it hung up");
      clearTimeout(watchdog.timer);
      watchdog.timer = setTimeout(() => socket.terminate(), (MISSED_PINGS + 0.5) * reply.payload.heartbeat_ms);
      this.#online = this.#hasRegistered = true;
      this.emit("online");
      await closed;
    } finally {
      clearTimeout(watchdog.timer);
      socket.terminate();
      await closed;
    }
  }

  #onMessage(socket: WebSocket, text: string): void {
    let frame;
    try {
      frame = readFrame(text);
    } catch {
      return socket.terminate();
    }
    if (frame.isReply) this.#replies.get(frame.id)?.(frame);
    else if (frame.type === "PING") this.send(encodeReply(envelopeOf("PONG", this.registration.id, {}), frame.id));
    else this.onFrame(frame);
  }
}
