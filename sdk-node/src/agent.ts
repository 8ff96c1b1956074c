// An agent or caller that speaks protocol 2.0.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { GatewayClient } from "./client.js";
import { encodeError, encodeReply, envelopeOf } from "./frames.js";
import type { Fields, Frame } from "./frames.js";
import { TaskRunner, TaskResult } from "./task-runner.js";
import type { Handler } from "./task-runner.js";
import { BrokerConnection } from "./connection.js";

const MAX_SEEN_CALLBACKS = 10_000;

/** An agent's metadata, which it may change while connected. */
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
  /** It is set in a workflow. */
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
  /** @internal */ readonly gateway: GatewayClient;
  #registration: Fields;
  #connection: BrokerConnection;
  #runner: TaskRunner;
  #callbacks = new Map<string, (result: TaskResult) => unknown>();
  #seenCallbacks = new Set<string>();
  #progressHandlers = new Map<string, CallOptions["onProgress"]>();
  #stop = new AbortController();
  #running?: Promise<void>;

  constructor(options: AgentOptions = {}) {
    this.agentId = options.agentId ?? `caller-${randomUUID()}`;
    this.#registration = {
      id: this.agentId,
      capabilities: [],
      endpoint_traits: { can_stream: true, can_callback: true },
      instance: randomUUID(),
      ...toRegistration(options),
    };
    this.gateway = new GatewayClient(options.brokerUrl, options.token);
    this.#connection = new BrokerConnection(this.gateway, this.#registration, (frame) => this.#onFrame(frame));
    this.#runner = new TaskRunner(this.agentId, this.#connection, this.gateway);
  }

  register<Input = any>(capability: string, handler: Handler<Input>): this {
    this.#runner.handlers.set(capability, handler);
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
    this.#running = this.#connection.stayConnected(this.#stop.signal);
    await Promise.race([this.#running, once(this.#connection, "online")]);
    return this;
  }

  /** Connect, and stay connected until Ctrl-C or SIGTERM. */
  async run(): Promise<void> {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => this.close());
    await this.connect();
    await this.#running;
  }

  async close(): Promise<void> {
    this.#stop.abort();
    for (const request of this.#runner.running.values()) request.cancelling.abort();
    await this.#running?.catch(() => {});
  }

  /** The changes apply to new tasks, and leave running ones alone. */
  async update(changes: Meta): Promise<void> {
    const fields = toRegistration(changes);
    await this.#connection.request("UPDATE_META", fields);
    Object.assign(this.#registration, fields);
  }

  /** An agent's failure is a result. The broker's refusal throws a `ReachError`. */
  async call<Output = any>(inputData: unknown, options: CallOptions = {}): Promise<TaskResult<Output>> {
    const { taskId = `task-${randomUUID()}`, context, callback, exclusive, strategy, retryPolicy: retry } = options;
    const type = (["capability", "agent", "workflow"] as const).find((kind) => options[kind]);
    const payload = { task_id: taskId, input_data: await this.gateway.offload(inputData), context, callback, exclusive };
    this.#progressHandlers.set(taskId, options.onProgress);
    try {
      const reply = await this.#connection.request("TASK_REQUEST", payload, {
        target: { type: type ?? "intent", value: type && options[type], required_traits: options.requiredTraits, strategy },
        session_id: options.sessionId,
        trace_id: options.traceId,
        timeout_ms: options.timeoutMs,
        retry_policy: retry && { max_retries: retry.maxRetries, backoff: retry.backoff, base_delay_ms: retry.baseDelayMs },
      });
      return await this.#toResult(reply);
    } finally {
      this.#progressHandlers.delete(taskId);
    }
  }

  async #toResult({ envelope, payload }: Frame): Promise<TaskResult> {
    return new TaskResult({
      success: !payload.error,
      outputData: await this.gateway.resolve(payload.output_data),
      error: payload.error ? `${payload.error.code}: ${payload.error.message}` : undefined,
      taskId: payload.task_id,
      traceId: envelope.trace_id,
    });
  }

  async #onFrame(frame: Frame): Promise<void> {
    const { task_id: taskId, code } = frame.payload;
    try {
      if (frame.type === "TASK_REQUEST") await this.#runner.run(frame);
      else if (frame.type === "TASK_RESPONSE") await this.#runCallback(frame);
      else if (frame.type === "TASK_PROGRESS") await this.#progressHandlers.get(taskId)?.(frame.payload as Progress);
      else if (code === "TASK_CANCELLED") this.#runner.cancel(taskId);
    } catch (error) {
      console.error("A handler of %s failed:", frame.type, error);
    }
  }

  /** The broker resends a result until it is acknowledged. */
  async #runCallback(frame: Frame): Promise<void> {
    const { task_id: taskId, callback } = frame.payload;
    try {
      if (!this.#seenCallbacks.has(taskId)) {
        this.#seenCallbacks.add(taskId);
        const [oldest] = this.#seenCallbacks;
        if (this.#seenCallbacks.size > MAX_SEEN_CALLBACKS) this.#seenCallbacks.delete(oldest);
        await this.#callbacks.get(callback)!(await this.#toResult(frame));
      }
    } catch (error) {
      this.#seenCallbacks.delete(taskId);
      await this.#connection.send(encodeError("AGENT_FAILED", "The callback failed.", frame.id));
      throw error;
    }
    await this.#connection.send(encodeReply(envelopeOf("TASK_RESPONSE", this.agentId, {}), frame.id));
  }
}

function toRegistration({ capabilities, agentType, tags, maxConcurrency, preferredWeight, capabilityFile: file }: Meta): Fields {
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
