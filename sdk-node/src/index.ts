export { Agent } from "./agent.js";
export type { AgentOptions, CallOptions, Meta, Progress, RetryPolicy } from "./agent.js";
export { NotMine, ReachError } from "./errors.js";
export { TaskRequest, TaskResult } from "./task-runner.js";
export type { Handler } from "./task-runner.js";
export { Workflow } from "./workflow.js";
export type { RunOptions, WorkflowResult, WorkflowStep } from "./workflow.js";
