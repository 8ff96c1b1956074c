import { decisions } from "./decisions.js";
import { start } from "./frame.js";
import { labels } from "./labels.js";
import { playground } from "./playground.js";
import { groups, review } from "./review.js";
import { search } from "./search.js";
import { shadow } from "./shadow.js";
import { canWeSwitch } from "./switch.js";
import { traffic } from "./traffic.js";
import { t } from "./translations.js";

start(
  { playground, groups, review, search, labels, decisions, traffic, switch: canWeSwitch, shadow },
  (overview) => t("model_is", { version: overview.model_version }),
);
