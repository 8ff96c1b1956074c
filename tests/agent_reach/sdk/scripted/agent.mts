// The Node.js SDK's side of the conformance tests. agent.py does the same.

import { setTimeout as sleep } from "node:timers/promises";
import { Agent, ReachError, TaskResult, Workflow } from "agent-reach";

const agent = new Agent({ agentId: "node", capabilities: ["node.do"], token: "key" });
const runs: Record<string, number> = {};
const calledBack: unknown[] = [];
const count = (name: string) => (runs[name] = (runs[name] ?? 0) + 1);

agent.register("node.do", async (request) => {
  const script = request.inputData;
  count(request.taskId);
  request.signal.onabort = () => count("cancelled");
  for (const piece of script.progress ?? []) await request.progress(piece);
  for (const text of script.stream ?? []) await request.stream(text);
  if (script.routing) return request.routing;
  if (script.cut) return "hi 🙂".slice(0, 4);
  await sleep(1000 * (script.sleep ?? 0), null, { signal: request.signal });
  if (script.raise) throw new RangeError("a secret");
  if (script.fail) return new TaskResult({ success: false, outputData: "half", error: "no luck" });
  if (script.tool) return request.callTool(script.tool, { a: 1 });
  if (script.agent) return request.callAgent(script.agent, "hi");
  if (script.call) return call(script.call);
  if (script.workflow) {
    const flow = new Workflow("in code", agent)
      .addStep({ stepId: "a", capability: "node.do", inputMap: { echo: "$.x" } })
      .addStep({ stepId: "b", capability: "node.do", inputMap: { echo: "$.a.echo" } });
    return (await flow.run({ sessionId: "s", initialData: { x: 5 } })).outputs;
  }
  if (script.tags) await agent.update({ tags: script.tags });
  if (script.report) return { runs: runs[script.report] ?? 0, called_back: calledBack };
  return new TaskResult({ outputData: { echo: script.echo ?? null, user: request.userId ?? null } });
});

async function call({ capability, given, callback }: { capability: string; given: unknown; callback?: string }) {
  const pieces: unknown[] = [];
  try {
    const result = await agent.call(given, { capability, callback, onProgress: (event) => pieces.push(event.progress) });
    return { output: result.outputData ?? null, pieces };
  } catch (error) {
    if (error instanceof ReachError) return { code: error.code };
    throw error;
  }
}

agent.callback("local://test/done", (result) => calledBack.push(result.outputData));

await agent.run();
