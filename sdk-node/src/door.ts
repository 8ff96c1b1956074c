// What the SDK asks of the gateway over HTTP: tools, other agents, workflows and large data.

import { request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { json } from "node:stream/consumers";
import { ReachError } from "./errors.js";
import { MAX_INLINE_BYTES } from "./frames.js";

const REFERENCE = /^\/v1\/objects\/[0-9a-f-]+$/;
const ROUTED_BY = 2000; // characters at each end of a large text

/** A gateway's address, and the key or token that opens it. */
export class Door {
  readonly url: string;

  constructor(given?: string, readonly token = process.env.REACH_BROKER_TOKEN) {
    const address = given ?? process.env.REACH_BROKER_URL ?? "ws://127.0.0.1:9001";
    const [, scheme = "", rest] = /^(?:(\w+):\/\/)?(.*?)(?:\/ws)?\/*$/.exec(address)!;
    this.url = `${["wss", "https"].includes(scheme) ? "https" : "http"}://${rest}`;
  }

  get socketUrl(): string {
    return `${this.url.replace(/^http/, "ws")}/ws`;
  }

  get headers(): Record<string, string> {
    return this.token ? { Authorization: `Bearer ${this.token}` } : {};
  }

  /** Not through `fetch`, which gives up after five minutes, while an approval may take longer. */
  async ask(method: string, path: string, body?: string): Promise<any> {
    const request = this.url.startsWith("https") ? secureRequest : plainRequest;
    const [status, fields] = await new Promise<[number, any]>((resolve, reject) => {
      request(this.url + path, { method, headers: this.headers }, (answer) =>
        json(answer).then((read) => resolve([answer.statusCode!, read]), reject),
      ).on("error", reject).end(body);
    }).catch(() => {
      throw new ReachError("BROKER_UNREACHABLE", "The gateway gave no answer.");
    });
    if (status >= 400) throw new ReachError(fields.error.code, fields.error.message);
    return fields;
  }

  /** Large data goes to the object store. Its reference keeps enough text to route by. */
  async small(value: unknown): Promise<unknown> {
    const data = JSON.stringify(value ?? null);
    if (Buffer.byteLength(data) <= MAX_INLINE_BYTES) return JSON.parse(data);
    const text = textOf(value);
    const ends = text.length < 2 * ROUTED_BY ? text : `${text.slice(0, ROUTED_BY)}\n${text.slice(-ROUTED_BY)}`;
    // A cut may have parted the two halves of an emoji.
    return { ...(await this.ask("POST", "/v1/objects", data)), text: Buffer.from(ends).toString() };
  }

  async whole(value: any): Promise<any> {
    return typeof value?.$ref === "string" && REFERENCE.test(value.$ref) ? this.ask("GET", value.$ref) : value;
  }
}

/** The user's last words in a task's input. */
export function textOf(given: any): string {
  if (typeof given === "string") return given;
  const asked = Array.isArray(given?.messages) ? given.messages.filter((one: any) => one?.role === "user") : [];
  const parts = [asked.length ? asked.at(-1).content : given?.text].flat();
  return parts.map((part) => part?.text ?? part).filter((text) => typeof text === "string").join("\n\n");
}
