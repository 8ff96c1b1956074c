// The two pages that put one card after another before the reviewer.

import { answers, keyButton, shortcuts, suggestions } from "./choices.js";
import { desk, token } from "./desk.js";
import { card, faint, fill, h, tags } from "./elements.js";
import { api } from "./frame.js";
import { labelName, memberList, moreLikeThese } from "./members.js";
import { t } from "./translations.js";

const PAGE = 8; // cards. Suggestions are made anew for each page.
const DRAWS = { sample: 1, disagreement: 2 };

// It lasts through a reload, so that a reviewer gets their own requests back.
const reviewer = (sessionStorage.reviewer ??= token());

const tabs = (current, links) => h(
  "div", { class: "tabs spread" },
  links.map(([value, href, text]) => h("a", { href, "aria-current": value === current && "true" }, text)),
);

export function groups(overview, agent) {
  const links = [["", "#groups", t("all_groups")], ["out_of_scope", "#groups/out_of_scope", t("missing_agents")]];
  if (agent && agent !== "out_of_scope") links.push([agent, `#groups/${encodeURIComponent(agent)}`, agent]);
  const hint = t(agent === "out_of_scope" ? "missing_hint" : "groups_hint");
  return cards(overview, { path: "groups", wanted: { agent: agent || null }, chosen: agent, heading: tabs(agent, links), hint, empty: "no_groups" });
}

export function review(overview, mode) {
  const links = [["", "#review", t("mixed")], ["sample", "#review/sample", t("sample_only")]];
  const wanted = { mode: mode === "sample" ? mode : "mixed" };
  return cards(overview, { path: "queue", wanted, heading: tabs(mode, links), empty: "queue_empty" });
}

export async function cards(overview, { path, wanted, chosen, heading, hint, empty, onChange }) {
  const skipped = new Set();
  const [current, next] = [h("div"), h("div")];
  let [waiting, list, withOthers] = [[]];

  const own = await desk(overview, {
    chosen,
    onChange,
    typeAhead: path !== "groups",
    async choose(labelOf) {
      const [first] = waiting;
      if (!first || !labelOf(first)) return;
      await own.save(list, labelOf(first), first, DRAWS[first.kind]);
      // A stray would come straight back. It waits for Review, or for the next visit.
      if (path === "groups") setAside(first.members.slice(0, first.size).filter((member) => !member.ticked));
      await advance(path === "groups");
    },
    afterUndo(undone) {
      undone.members.forEach((member) => skipped.delete(member.shape));
      waiting = [undone, ...waiting.filter((other) => !overlap(other, undone))];
      draw();
    },
  });

  const setAside = (members) => members.forEach((member) => skipped.add(member.shape));
  const overlap = (one, other) => one.members.some((member) => other.members.some(({ shape }) => shape === member.shape));

  async function load() {
    ({ groups: waiting, with_others: withOthers } = await api(path, { ...wanted, reviewer, limit: PAGE, skipped: [...skipped] }));
    for (const one of waiting) {
      one.size = one.members.length;
      one.members.forEach((member) => Object.assign(member, { ticked: true, showsContext: one.kind === "conflict" }));
    }
  }

  // The card that is done goes at once, so that it cannot be labelled again if loading fails.
  async function advance(reloads) {
    waiting.shift();
    if (waiting.length && !reloads) return draw();
    waiting = [];
    current.firstChild.inert = true;
    try {
      await own.index();
      await load();
    } catch (error) {
      fill(current, card(null, h("button", { onclick: reload }, t("try_again"))));
      throw error;
    }
    draw();
  }

  const reload = own.queued(() => waiting.length || load().then(draw));
  const skip = own.queued(async () => {
    if (!waiting.length) return;
    setAside(waiting[0].members);
    own.remember(t("skipped"), waiting[0]);
    await advance(false);
  });
  // To give one label of a conflict again says that all of them are meant.
  const keepAll = own.queued(async () => {
    const [first] = waiting;
    if (first?.kind !== "conflict") return;
    await own.save(list, first.members[0].label, first, 0, first.members.slice(0, 1));
    await advance(false);
  });
  const jumpTo = own.queued((one) => {
    if (waiting.includes(one)) waiting = [one, ...waiting.filter((other) => other !== one)];
    draw();
  });
  const showSkipped = () => {
    skipped.clear();
    reload();
  };

  function title(one) {
    if (one.kind === "group") return tags(one.keywords);
    const { went } = one.members[0];
    const why = one.kind === "uncertain" && went ? t("went_to", { agent: went.agent ?? t("none"), reason: t(went.reason) }) : t(`about_${one.kind}`);
    return [h("span", { class: `tag kind ${one.kind}` }, t(`kind_${one.kind}`)), faint(why)];
  }

  function front(one) {
    list = memberList(one.members, { isCard: true });
    return card(
      null,
      h("div", {}, title(one)),
      list.node,
      answers(suggestions(one, own.pick), [own.field.node, one.kind === "conflict" ? keyButton("K", t("keep_all"), keepAll) : !DRAWS[one.kind] && moreLikeThese(list), keyButton("S", t("skip"), skip)]),
    );
  }

  const preview = (one) => h(
    "button", { class: "preview", onclick: (event) => event.detail > 1 || jumpTo(one) },
    h("span", { class: "spread" }, one.members[0].text.slice(0, 200)),
    one.size > 1 && faint(`+${one.size - 1}`), one.proposal && h("span", { class: "tag" }, labelName(one.proposal)),
  );

  function draw() {
    const typing = document.activeElement === own.field.input;
    const again = skipped.size > 0 && h("button", { onclick: showSkipped }, t("show_skipped", { count: skipped.size }));
    fill(current, waiting.length ? front(waiting[0]) : card(null, h("p", {}, t(withOthers ? "with_others" : again ? "only_skipped" : empty)), again));
    fill(next, waiting.length > 1 && card(t("up_next"), waiting.slice(1).map(preview)));
    if (current.getBoundingClientRect().top < 0) scrollTo(0, 0);
    if (typing) own.field.input.focus();
  }

  await own.index(() => waiting.length || reload());
  await load();
  draw();
  fill(own.body, h("div", { class: "toolbar" }, heading, own.status), hint && h("p", { class: "faint hint" }, hint), current, next);
  return Object.assign(own.node, { onkey: shortcuts(own.pick, own.field, { s: skip, k: keepAll, u: own.undo }) });
}
