// The receiving side of an agent: a task's handler runs once, however often the task comes.

import { randomUUID } from "node:crypto";
import { Door, textOf } from "./door.js";
import { ReachError } from "./errors.js";
import { MAX_INLINE_BYTES, asCall, asReply, envelopeOf } from "./frames.js";
import type { Fields, Frame } from "./frames.js";
import type { Link } from "./link.js";

const REMEMBERED_MS = 300_000;
const MAX_REMEMBERED_BYTES = 256 << 20;
const OVERHEAD_BYTES = 500;

/** What a call gives. A handler returns one, or just its output. */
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

/** What a handler gets. Calls made through it carry the trace and the user's identity. */
export class TaskRequest<Input = any> {
  readonly taskId: string;
  readonly traceId: string;
  readonly capability: string | null;
  readonly sessionId: string | null;
  readonly source: string;
  inputData: Input;
  context: Record<string, any>;
  /** @internal */ door!: Door;
  /** @internal */ accepted = false;
  /** @internal */ readonly cancelling = new AbortController();
  readonly #tell: (type: string, more: Fields) => Promise<void>;

  /** @internal */
  constructor({ envelope, payload }: Frame, tell: (type: string, more: Fields) => Promise<void>) {
    this.taskId = payload.task_id;
    this.traceId = envelope.trace_id;
    this.capability = payload.capability;
    this.sessionId = envelope.session_id;
    this.source = envelope.source;
    this.inputData = payload.input_data;
    this.context = payload.context;
    this.#tell = tell;
  }

  get text(): string {
    return textOf(this.inputData);
  }

  get userId(): string | undefined {
    return this.context.user_id;
  }

  /** Aborted when the task is cancelled. */
  get signal(): AbortSignal {
    return this.cancelling.signal;
  }

  /** Stop the caller's `timeoutMs`, for a task that will take long. */
  accept(): Promise<void> {
    this.accepted = true;
    return this.#tell("TASK_ACCEPTED", {});
  }

  /** Send the caller any JSON value, such as a piece of the answer. It also accepts. */
  progress(data: unknown): Promise<void> {
    if (Buffer.byteLength(JSON.stringify(data ?? null)) > MAX_INLINE_BYTES) {
      throw new RangeError(`Progress may have ${MAX_INLINE_BYTES >> 10} KB. Send it in pieces.`);
    }
    this.accepted = true;
    return this.#tell("TASK_PROGRESS", { progress: data });
  }

  async callTool(name: string, given: Record<string, unknown> = {}): Promise<any> {
    return (await this.door.ask("POST", `/v1/tools/${encodeURIComponent(name)}`, JSON.stringify({ arguments: given }))).output;
  }

  /** Another agent's output. With no name, the router chooses. */
  callAgent(name: string | null, given: unknown): Promise<any> {
    return this.#reach({ target_agent: name }, typeof given === "string" ? { text: given } : given);
  }

  /** The output of any agent that has this capability. */
  callCapability(capability: string, given: unknown): Promise<any> {
    return this.#reach({ capability }, given);
  }

  async #reach(route: Fields, given: unknown): Promise<any> {
    const task = { id: `task-${randomUUID()}`, input: await this.door.small(given) };
    const answer = await this.door.ask("POST", "/v1/agent/reach", JSON.stringify({ protocol_version: "1.0", task, route }));
    return this.door.whole(answer.output);
  }
}

export type Handler<Input = any> = (request: TaskRequest<Input>) => unknown;

/** @internal */
export class Handling {
  readonly handlers = new Map<string, Handler>();
  readonly running = new Map<string, TaskRequest>();
  #results = new Map<string, { ended: number; size: number; payload: Fields }>();
  #rememberedBytes = 0;

  constructor(private id: string, private link: Link, private door: Door) {}

  async answer(frame: Frame): Promise<void> {
    const taskId: string = frame.payload.task_id;
    this.#forgetOld();
    let payload = this.#results.get(taskId)?.payload;
    if (!payload) {
      const repeated = this.running.get(taskId);
      const tell = (type: string, more: Fields) => this.link.send(asCall(envelopeOf(type, this.id, { task_id: taskId, ...more })));
      const request = repeated ?? new TaskRequest(frame, tell);
      request.door = new Door(this.door.url, frame.payload.token); // a token ends with its attempt
      // The answer goes out once, and the broker knows it by the task's id.
      if (repeated) return repeated.accepted ? repeated.accept() : undefined;
      this.running.set(taskId, request);
      payload = { task_id: taskId, ...(await this.#result(request)) };
      this.running.delete(taskId);
      if (request.signal.aborted) return;
      const size = JSON.stringify(payload).length + OVERHEAD_BYTES;
      this.#results.set(taskId, { ended: performance.now(), size, payload });
      this.#rememberedBytes += size;
    }
    await this.link.send(asReply(envelopeOf("TASK_RESPONSE", this.id, payload), frame.id));
  }

  async #result(request: TaskRequest): Promise<Fields> {
    try {
      request.inputData = await this.door.whole(request.inputData);
      request.context = await this.door.whole(request.context);
      // A task that names the agent, and no capability, goes to its first handler.
      const handler = request.capability ? this.handlers.get(request.capability) : [...this.handlers.values()][0];
      if (!handler) throw new ReachError("AGENT_FAILED", "The agent has no handler for this task.");
      const returned: any = await handler(request);
      // TypeScript lets a plain object pass for a TaskResult, and a failure must not pass for an output.
      const isResult = typeof returned?.success === "boolean" && Object.keys(returned).every((key) => key in new TaskResult({}));
      const result = new TaskResult(isResult ? returned : { outputData: returned });
      const error = result.success ? null : { code: "AGENT_FAILED", message: String(result.error ?? "It failed.").slice(0, 1000) };
      return { success: result.success, output_data: await this.door.small(result.outputData), error };
    } catch (error) {
      if (error instanceof ReachError) return { success: false, error: { code: error.code, message: error.message } };
      if (!request.signal.aborted) console.error("[%s] %s failed:", request.traceId, this.id, error);
      // Not its message, which may hold anything.
      return { success: false, error: { code: "AGENT_FAILED", message: `The agent raised ${(error as Error)?.name}.` } };
    }
  }

  #forgetOld(): void {
    for (const [taskId, { ended, size }] of this.#results) {
      if (performance.now() - ended <= REMEMBERED_MS && this.#rememberedBytes <= MAX_REMEMBERED_BYTES) break;
      this.#results.delete(taskId);
      this.#rememberedBytes -= size;
    }
  }
}
