// The SDK's HTTP client for the gateway: tools, other agents, workflows and large data.

import { request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { json } from "node:stream/consumers";
import { ReachError } from "./errors.js";
import { MAX_INLINE_BYTES } from "./frames.js";

const REFERENCE = /^\/v1\/objects\/[0-9a-f-]+$/;
const EXCERPT_CHARS = 2000; // characters at each end of a large text

/** A gateway's address, and the key or token to call it with. */
export class GatewayClient {
  readonly url: string;

  constructor(brokerUrl?: string, readonly token = process.env.REACH_BROKER_TOKEN) {
    const address = brokerUrl ?? process.env.REACH_BROKER_URL ?? "ws://127.0.0.1:9001";
    const [, scheme = "", rest] = /^(?:(\w+):\/\/)?(.*?)(?:\/ws)?\/*$/.exec(address)!;
    this.url = `${["wss", "https"].includes(scheme) ? "https" : "http"}://${rest}`;
  }

  get socketUrl(): string {
    return `${this.url.replace(/^http/, "ws")}/ws`;
  }

  get headers(): Record<string, string> {
    return this.token ? { Authorization: `Bearer ${this.token}` } : {};
  }

  /** This avoids `fetch`, which gives up after five minutes, while an approval may take longer. */
  async request(method: string, path: string, body?: string): Promise<any> {
    const send = this.url.startsWith("https") ? secureRequest : plainRequest;
    const [status, fields] = await new Promise<[number, any]>((resolve, reject) => {
      send(this.url + path, { method, headers: this.headers }, (response) =>
        json(response).then((read) => resolve([response.statusCode!, read]), reject),
      ).on("error", reject).end(body);
    }).catch(() => {
      throw new ReachError("BROKER_UNREACHABLE", "The gateway gave no answer.");
    });
    if (status >= 400) throw new ReachError(fields.error.code, fields.error.message);
    return fields;
  }

  /** Large data goes to the object store. Its reference keeps enough text to route by. */
  async offload(value: unknown): Promise<unknown> {
    const data = JSON.stringify(value ?? null);
    if (Buffer.byteLength(data) <= MAX_INLINE_BYTES) return JSON.parse(data);
    const text = textOf(value);
    const excerpt = text.length < 2 * EXCERPT_CHARS ? text : `${text.slice(0, EXCERPT_CHARS)}\n${text.slice(-EXCERPT_CHARS)}`;
    // A cut may have parted the two halves of an emoji.
    return { ...(await this.request("POST", "/v1/objects", data)), text: Buffer.from(excerpt).toString() };
  }

  async resolve(value: any): Promise<any> {
    return typeof value?.$ref === "string" && REFERENCE.test(value.$ref) ? this.request("GET", value.$ref) : value;
  }
}

/** Returns the user's last message in a task's input. */
export function textOf(input: any): string {
  if (typeof input === "string") return input;
  const fromUser = Array.isArray(input?.messages) ? input.messages.filter((message: any) => message?.role === "user") : [];
  const parts = [fromUser.length ? fromUser.at(-1).content : input?.text].flat();
  return parts.map((part) => part?.text ?? part).filter((text) => typeof text === "string").join("\n\n");
}
