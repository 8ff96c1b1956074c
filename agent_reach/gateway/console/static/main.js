import { start } from "./frame.js";
import { listPage } from "./list_page.js";
import { actions, agents, alerts, approvals, audit, tasks } from "./lists.js";
import { trace } from "./timeline.js";
import { t } from "./words.js";
import { workflows } from "./workflows.js";

const lists = [agents, tasks, alerts, approvals, audit, actions].map((list) => [list.name, listPage(list)]);

document.title = document.querySelector("h1").textContent = "Agent-Reach";
start({ ...Object.fromEntries(lists), trace, workflows }, (overview) => [overview.operator, t("replicas", overview)].filter(Boolean).join(" · "));
