// The runner of an agent's handlers. Each task runs once, however often it is delivered.

import { randomUUID } from "node:crypto";
import { GatewayClient, textOf } from "./client.js";
import { ReachError } from "./errors.js";
import { MAX_INLINE_BYTES, encodeCall, encodeReply, envelopeOf } from "./frames.js";
import type { Fields, Frame } from "./frames.js";
import type { BrokerConnection } from "./connection.js";

const CACHE_TTL_MS = 300_000;
const MAX_CACHE_BYTES = 256 << 20;
const OVERHEAD_BYTES = 500;

/** The result that a call receives. A handler returns one, or just its output. */
export class TaskResult<Output = any> {
  readonly success: boolean;
  readonly outputData: Output;
  readonly error?: string;
  readonly taskId?: string;
  readonly traceId?: string;

  constructor(fields: Partial<TaskResult<Output>>) {
    this.success = fields.success ?? true;
    this.outputData = fields.outputData as Output;
    this.error = fields.error;
    this.taskId = fields.taskId;
    this.traceId = fields.traceId;
  }
}

/** The task that a handler receives. Calls made through it carry the trace and the user's identity. */
export class TaskRequest<Input = any> {
  readonly taskId: string;
  readonly traceId: string;
  readonly capability: string | null;
  readonly sessionId: string | null;
  readonly source: string;
  /** The router's decision. It has no id and no candidates if the caller named the agent. */
  readonly routing: { decision_id: string | null; candidates: { agent: string; confidence: number }[] };
  inputData: Input;
  context: Record<string, any>;
  /** @internal */ gateway!: GatewayClient;
  /** @internal */ accepted = false;
  /** @internal */ readonly cancelling = new AbortController();
  readonly #notify: (type: string, extra: Fields) => Promise<void>;

  /** @internal */
  constructor({ envelope, payload }: Frame, notify: (type: string, extra: Fields) => Promise<void>) {
    this.taskId = payload.task_id;
    this.traceId = envelope.trace_id;
    this.capability = payload.capability;
    this.sessionId = envelope.session_id;
    this.source = envelope.source;
    this.routing = payload.routing;
    this.inputData = payload.input_data;
    this.context = payload.context;
    this.#notify = notify;
  }

  get text(): string {
    return textOf(this.inputData);
  }

  get userId(): string | undefined {
    return this.context.user_id;
  }

  /** The signal is aborted when the task is cancelled or has timed out. */
  get signal(): AbortSignal {
    return this.cancelling.signal;
  }

  /** Stop the caller's `timeoutMs`, for a task that will take long. */
  accept(): Promise<void> {
    this.accepted = true;
    return this.#notify("TASK_ACCEPTED", {});
  }

  /** Send the caller any JSON value. It also accepts. */
  progress(data: unknown): Promise<void> {
    if (Buffer.byteLength(JSON.stringify(data ?? null)) > MAX_INLINE_BYTES) {
      throw new RangeError(`Progress may have ${MAX_INLINE_BYTES >> 10} KB. Send it in pieces.`);
    }
    this.accepted = true;
    return this.#notify("TASK_PROGRESS", { progress: data });
  }

  /** Send a chat client the next piece of the answer. Still return the whole answer. */
  stream(text: string): Promise<void> {
    return this.progress({ delta: text });
  }

  async callTool(name: string, given: Record<string, unknown> = {}): Promise<any> {
    return (await this.gateway.request("POST", `/v1/tools/${encodeURIComponent(name)}`, JSON.stringify({ arguments: given }))).output;
  }

  /** Returns another agent's output. With no name, the router chooses. */
  callAgent(name: string | null, given: unknown): Promise<any> {
    return this.#reach({ target_agent: name }, typeof given === "string" ? { text: given } : given);
  }

  /** Returns the output of any agent that has this capability. */
  callCapability(capability: string, given: unknown): Promise<any> {
    return this.#reach({ capability }, given);
  }

  async #reach(route: Fields, given: unknown): Promise<any> {
    const task = { id: `task-${randomUUID()}`, input: await this.gateway.offload(given) };
    const answer = await this.gateway.request("POST", "/v1/agent/reach", JSON.stringify({ protocol_version: "1.0", task, route }));
    return this.gateway.resolve(answer.output);
  }
}

export type Handler<Input = any> = (request: TaskRequest<Input>) => unknown;

/** @internal */
export class TaskRunner {
  readonly handlers = new Map<string, Handler>();
  readonly running = new Map<string, TaskRequest>();
  #results = new Map<string, { ended: number; size: number; payload: Fields }>();
  #cacheBytes = 0;

  constructor(private id: string, private connection: BrokerConnection, private gateway: GatewayClient) {}

  async run(frame: Frame): Promise<void> {
    const taskId: string = frame.payload.task_id;
    this.#evict();
    let payload = this.#results.get(taskId)?.payload;
    if (!payload) {
      const repeated = this.running.get(taskId);
      // A handler that ignores its signal must not write into a later delivery's stream.
      const notify = async (type: string, extra: Fields) => {
        if (!request.signal.aborted) await this.connection.send(encodeCall(envelopeOf(type, this.id, { task_id: taskId, ...extra })));
      };
      const request: TaskRequest = repeated ?? new TaskRequest(frame, notify);
      request.gateway = new GatewayClient(this.gateway.url, frame.payload.token); // a token ends with its attempt
      // The answer goes out once, and the broker knows it by the task's id.
      if (repeated) return repeated.accepted ? repeated.accept() : undefined;
      this.running.set(taskId, request);
      payload = { task_id: taskId, ...(await this.#runHandler(request)) };
      if (this.running.get(taskId) === request) this.running.delete(taskId);
      if (request.signal.aborted) return;
      const size = JSON.stringify(payload).length + OVERHEAD_BYTES;
      this.#results.set(taskId, { ended: performance.now(), size, payload });
      this.#cacheBytes += size;
    }
    await this.connection.send(encodeReply(envelopeOf("TASK_RESPONSE", this.id, payload), frame.id));
  }

  /** The task is forgotten at once, so that a new delivery of it starts afresh. */
  cancel(taskId: string): void {
    const request = this.running.get(taskId);
    this.running.delete(taskId);
    request?.cancelling.abort();
  }

  async #runHandler(request: TaskRequest): Promise<Fields> {
    try {
      request.inputData = await this.gateway.resolve(request.inputData);
      request.context = await this.gateway.resolve(request.context);
      request.signal.throwIfAborted();
      // A task that names the agent, and no capability, goes to its first handler.
      const handler = request.capability ? this.handlers.get(request.capability) : [...this.handlers.values()][0];
      if (!handler) throw new ReachError("AGENT_FAILED", "The agent has no handler for this task.");
      const returned: any = await handler(request);
      // TypeScript lets a plain object pass for a TaskResult, and a failure must not pass for an output.
      const isResult = typeof returned?.success === "boolean" && Object.keys(returned).every((key) => key in new TaskResult({}));
      const result = new TaskResult(isResult ? returned : { outputData: returned });
      const error = result.success ? null : { code: "AGENT_FAILED", message: String(result.error ?? "It failed.").slice(0, 1000) };
      return { success: result.success, output_data: await this.gateway.offload(result.outputData), error };
    } catch (error) {
      if (error instanceof ReachError) return { success: false, error: { code: error.code, message: error.message } };
      if (!request.signal.aborted) console.error("[%s] %s failed:", request.traceId, this.id, error);
      // The error's message is left out, since it may hold secrets.
      return { success: false, error: { code: "AGENT_FAILED", message: `The agent raised ${(error as Error)?.name}.` } };
    }
  }

  #evict(): void {
    for (const [taskId, { ended, size }] of this.#results) {
      if (performance.now() - ended <= CACHE_TTL_MS && this.#cacheBytes <= MAX_CACHE_BYTES) break;
      this.#results.delete(taskId);
      this.#cacheBytes -= size;
    }
  }
}
