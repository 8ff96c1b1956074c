import { clusters } from "./clusters.js";
import { start } from "./frame.js";
import { playground } from "./playground.js";
import { review } from "./review.js";
import { shadow } from "./shadow.js";
import { traffic } from "./traffic.js";
import { t } from "./translations.js";

start({ playground, review, traffic, clusters, shadow }, (overview) => t("model_is", { version: overview.model_version }));
