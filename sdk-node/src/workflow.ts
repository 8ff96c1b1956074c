// A workflow written in code. The gateway checks it and runs it.

import { randomUUID } from "node:crypto";
import type { Agent, CallOptions } from "./agent.js";
import { ReachError } from "./errors.js";

export interface WorkflowStep {
  stepId: string;
  capability: string;
  /** A string that begins with "$" is a JSONPath. */
  inputMap?: Record<string, unknown>;
  timeoutMs?: number;
  retryLimit?: number;
  stream?: boolean;
  dependsOn?: string[];
}

export interface RunOptions extends Pick<CallOptions, "sessionId" | "context" | "onProgress"> {
  initialData?: Record<string, unknown>;
}

export interface WorkflowResult {
  success: boolean;
  /** The output of each step that succeeded. */
  outputs: Record<string, any>;
  error?: string;
  traceId?: string;
}

/** With no steps, it stands for the stored workflow of this name. */
export class Workflow {
  readonly steps: WorkflowStep[] = [];

  /** `through` is a connected agent. */
  constructor(readonly name: string, private through: Agent) {}

  addStep(step: WorkflowStep): this {
    this.steps.push(step);
    return this;
  }

  /** Store it in the gateway, with the keys of its initial data. Gives its version there. */
  async save(inputs: string[]): Promise<number> {
    const path = `/v1/workflows/${encodeURIComponent(this.name)}`;
    return (await this.through.gateway.request("PUT", path, JSON.stringify(this.#definition(inputs)))).version;
  }

  /** A step's failure is a result. */
  async run({ initialData = {}, ...options }: RunOptions = {}): Promise<WorkflowResult> {
    const workflow = this.steps.length ? this.#definition(Object.keys(initialData)) : this.name;
    const traceId = `tr-${randomUUID().replaceAll("-", "")}`;
    try {
      const { success, outputData, error } = await this.through.call(initialData, { ...options, workflow, traceId });
      return { success, outputs: await this.#stepOutputs(outputData), error, traceId };
    } catch (error) {
      if (!(error instanceof ReachError && error.output)) throw error; // no step has run
      return { success: false, outputs: await this.#stepOutputs(error.output), error: `${error.code}: ${error.message}`, traceId };
    }
  }

  async #stepOutputs(outputs: unknown): Promise<Record<string, any>> {
    const { gateway } = this.through;
    const steps = Object.entries((await gateway.resolve(outputs)) ?? {});
    return Object.fromEntries(await Promise.all(steps.map(async ([step, output]) => [step, await gateway.resolve(output)])));
  }

  #definition(inputs: string[]): Record<string, unknown> {
    const steps = this.steps.map((step) => ({
      step_id: step.stepId,
      capability: step.capability,
      input_map: step.inputMap,
      timeout_ms: step.timeoutMs,
      retry_limit: step.retryLimit,
      stream: step.stream,
      depends_on: step.dependsOn,
    }));
    return { name: this.name, inputs, steps };
  }
}
