export { Agent } from "./agent.js";
export type { AgentOptions, CallOptions, Meta, Progress, RetryPolicy } from "./agent.js";
export { NotMine, ReachError } from "./errors.js";
export { TaskRequest, TaskResult } from "./handling.js";
export type { Handler } from "./handling.js";
export { Workflow } from "./workflow.js";
export type { RunOptions, WorkflowResult, WorkflowStep } from "./workflow.js";
