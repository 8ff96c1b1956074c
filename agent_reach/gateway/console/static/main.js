import { start } from "./frame.js";
import { agents, alerts, approvals, audit, tasks } from "./lists.js";
import { trace } from "./timeline.js";
import { t } from "./words.js";
import { workflows } from "./workflows.js";

document.title = document.querySelector("h1").textContent = "Agent-Reach";
start({ agents, tasks, alerts, approvals, audit, trace, workflows }, (overview) => t("replicas", overview));
