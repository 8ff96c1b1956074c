// Protocol 2.0: envelopes in JSON-RPC frames.

import { randomUUID } from "node:crypto";

export const MAX_FRAME_BYTES = 1 << 20;
export const MAX_INLINE_BYTES = 1 << 18;

export type Fields = Record<string, any>;

/** A JSON-RPC error is read as a message of the type ERROR. */
export interface Frame {
  id?: string | number | null;
  isReply: boolean;
  type: string;
  envelope: Fields;
  payload: Fields;
}

export function readFrame(text: string): Frame {
  const { id, method, params, result, error } = JSON.parse(text);
  if (error) return { id, isReply: true, type: "ERROR", envelope: {}, payload: error.data };
  const envelope = params ?? result;
  return { id, isReply: !method, type: envelope.message_type, envelope, payload: envelope.payload };
}

export function envelopeOf(type: string, source: string, payload: Fields, more: Fields = {}): Fields {
  return { version: "2.0", message_id: randomUUID(), message_type: type, timestamp: Date.now(), source, payload, ...more };
}

/** With no id, a notification. */
export function asCall(envelope: Fields, id?: Frame["id"]): string {
  return JSON.stringify({ jsonrpc: "2.0", id: id ?? undefined, method: envelope.message_type, params: envelope });
}

export function asReply(envelope: Fields, id: Frame["id"]): string {
  return id == null ? asCall(envelope) : JSON.stringify({ jsonrpc: "2.0", id, result: envelope });
}

export function asError(code: string, message: string, id: Frame["id"]): string {
  return JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32000, message, data: { code, message } } });
}
