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

export function envelopeOf(type: string, source: string, payload: Fields, extra: Fields = {}): Fields {
  return { version: "2.0", message_id: randomUUID(), message_type: type, timestamp: Date.now(), source, payload, ...extra };
}

/** A call with no id is a notification. */
export function encodeCall(envelope: Fields, id?: Frame["id"]): string {
  return JSON.stringify({ jsonrpc: "2.0", id: id ?? undefined, method: envelope.message_type, params: envelope });
}

export function encodeReply(envelope: Fields, id: Frame["id"]): string {
  return id == null ? encodeCall(envelope) : JSON.stringify({ jsonrpc: "2.0", id, result: envelope });
}

export function encodeError(code: string, message: string, id: Frame["id"]): string {
  return JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32000, message, data: { code, message } } });
}
