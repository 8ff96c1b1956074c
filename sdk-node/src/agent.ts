// An agent, or a mere caller, that speaks protocol 2.0.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Door } from "./door.js";
import { asError, asReply, envelopeOf } from "./frames.js";
import type { Fields, Frame } from "./frames.js";
import { Handling, TaskResult } from "./handling.js";
import type { Handler } from "./handling.js";
import { Link } from "./link.js";

const REMEMBERED_CALLBACKS = 10_000;

/** What an agent says of itself, and may change while connected. */
export interface Meta {
  capabilities?: string[];
  agentType?: string;
  tags?: Record<string, unknown>;
  maxConcurrency?: number;
  preferredWeight?: number;
  /** A path, or the file's fields. */
  capabilityFile?: string | Record<string, unknown>;
}

export interface AgentOptions extends Meta {
  agentId?: string;
  brokerUrl?: string;
  token?: string;
}

export interface RetryPolicy {
  maxRetries: number;
  backoff?: "exponential" | "linear" | "fixed";
  baseDelayMs?: number;
}

export interface Progress {
  task_id: string;
  agent?: string;
  progress?: any;
  /** In a workflow. */
  step_id?: string;
  done?: boolean;
}

/** With no capability, agent or workflow, the router decides from the text. */
export interface CallOptions {
  capability?: string;
  agent?: string;
  workflow?: string | Record<string, unknown>;
  requiredTraits?: Record<string, unknown>;
  strategy?: "affinity" | "least_load" | "random";
  sessionId?: string;
  exclusive?: boolean;
  context?: Record<string, unknown>;
  timeoutMs?: number;
  retryPolicy?: RetryPolicy;
  onProgress?: (progress: Progress) => unknown;
  /** The call then returns once the task is stored, and the result goes there. */
  callback?: string;
  taskId?: string;
  traceId?: string;
}

export class Agent {
  readonly agentId: string;
  /** @internal */ readonly door: Door;
  #registration: Fields;
  #link: Link;
  #handling: Handling;
  #callbacks = new Map<string, (result: TaskResult) => unknown>();
  #calledBack = new Set<string>();
  #watchers = new Map<string, CallOptions["onProgress"]>();
  #stop = new AbortController();
  #linked?: Promise<void>;

  constructor(options: AgentOptions = {}) {
    this.agentId = options.agentId ?? `caller-${randomUUID()}`;
    this.#registration = {
      id: this.agentId,
      capabilities: [],
      endpoint_traits: { can_stream: true, can_callback: true },
      instance: randomUUID(),
      ...onTheWire(options),
    };
    this.door = new Door(options.brokerUrl, options.token);
    this.#link = new Link(this.door, this.#registration, (frame) => this.#take(frame));
    this.#handling = new Handling(this.agentId, this.#link, this.door);
  }

  register<Input = any>(capability: string, handler: Handler<Input>): this {
    this.#handling.handlers.set(capability, handler);
    this.#registration.capabilities = [...new Set([...this.#registration.capabilities, capability])];
    return this;
  }

  /** `handler` gets the results sent to `name`, such as local://app/done. */
  callback(name: string, handler: (result: TaskResult) => unknown): this {
    this.#callbacks.set(name, handler);
    return this;
  }

  /** Resolves once the broker has taken the registration. It then stays connected until `close`. */
  async connect(): Promise<this> {
    this.#stop = new AbortController();
    this.#linked = this.#link.stayConnected(this.#stop.signal);
    await Promise.race([this.#linked, once(this.#link, "online")]);
    return this;
  }

  /** Connect, and stay connected until Ctrl-C or SIGTERM. */
  async run(): Promise<void> {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => this.close());
    await this.connect();
    await this.#linked;
  }

  async close(): Promise<void> {
    this.#stop.abort();
    for (const request of this.#handling.running.values()) request.cancelling.abort();
    await this.#linked?.catch(() => {});
  }

  /** For new tasks. Running ones are left alone. */
  async update(changes: Meta): Promise<void> {
    const fields = onTheWire(changes);
    await this.#link.request("UPDATE_META", fields);
    Object.assign(this.#registration, fields);
  }

  /** An agent's failure is a result. The broker's refusal throws a `ReachError`. */
  async call<Output = any>(inputData: unknown, options: CallOptions = {}): Promise<TaskResult<Output>> {
    const { taskId = `task-${randomUUID()}`, context, callback, exclusive, strategy, retryPolicy: retry } = options;
    const type = (["capability", "agent", "workflow"] as const).find((kind) => options[kind]);
    const payload = { task_id: taskId, input_data: await this.door.small(inputData), context, callback, exclusive };
    this.#watchers.set(taskId, options.onProgress);
    try {
      const reply = await this.#link.request("TASK_REQUEST", payload, {
        target: { type: type ?? "intent", value: type && options[type], required_traits: options.requiredTraits, strategy },
        session_id: options.sessionId,
        trace_id: options.traceId,
        timeout_ms: options.timeoutMs,
        retry_policy: retry && { max_retries: retry.maxRetries, backoff: retry.backoff, base_delay_ms: retry.baseDelayMs },
      });
      return await this.#resultIn(reply);
    } finally {
      this.#watchers.delete(taskId);
    }
  }

  async #resultIn({ envelope, payload }: Frame): Promise<TaskResult> {
    return new TaskResult({
      success: !payload.error,
      outputData: await this.door.whole(payload.output_data),
      error: payload.error ? `${payload.error.code}: ${payload.error.message}` : undefined,
      taskId: payload.task_id,
      traceId: envelope.trace_id,
    });
  }

  async #take(frame: Frame): Promise<void> {
    const { task_id: taskId, code } = frame.payload;
    try {
      if (frame.type === "TASK_REQUEST") await this.#handling.answer(frame);
      else if (frame.type === "TASK_RESPONSE") await this.#callBack(frame);
      else if (frame.type === "TASK_PROGRESS") await this.#watchers.get(taskId)?.(frame.payload as Progress);
      else if (code === "TASK_CANCELLED") this.#handling.running.get(taskId)?.cancelling.abort();
    } catch (error) {
      console.error("A handler of %s failed:", frame.type, error);
    }
  }

  /** Unless it is acknowledged, the broker sends it again. */
  async #callBack(frame: Frame): Promise<void> {
    const { task_id: taskId, callback } = frame.payload;
    try {
      if (!this.#calledBack.has(taskId)) {
        this.#calledBack.add(taskId);
        const [oldest] = this.#calledBack;
        if (this.#calledBack.size > REMEMBERED_CALLBACKS) this.#calledBack.delete(oldest);
        await this.#callbacks.get(callback)!(await this.#resultIn(frame));
      }
    } catch (error) {
      this.#calledBack.delete(taskId);
      await this.#link.send(asError("AGENT_FAILED", "The callback failed.", frame.id));
      throw error;
    }
    await this.#link.send(asReply(envelopeOf("TASK_RESPONSE", this.agentId, {}), frame.id));
  }
}

function onTheWire({ capabilities, agentType, tags, maxConcurrency, preferredWeight, capabilityFile: file }: Meta): Fields {
  const fields = {
    capabilities,
    type: agentType,
    tags,
    max_concurrency: maxConcurrency,
    preferred_weight: preferredWeight,
    // The broker reads a file's text, so that this side needs no parser.
    capability_file: typeof file === "string" ? readFileSync(file, "utf8") : file,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
