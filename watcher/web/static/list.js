// The first view: what needs you, then the other agents, then the queue.

import { actionButton } from "./actions.js";
import { adviceOf, briefCard, fullCard } from "./cards.js";
import { h, heading, linkTo, part, sentence, title } from "./dom.js";
import { moreButton } from "./texts.js";

const PAGE_TASKS = 100;
const NOTICES = {
  error: ({ id }) => [`Job ${id.slice(0, 8)} ended in an error`, linkTo("job", id)],
  exited: ({ pane }) => ["An agent exited", pane && linkTo("pane", pane)],
  paused: () => ["The queue is paused"],
};

const waits = (card) => ["asks", "held"].includes(card.group);
const needsYou = (card) => card.group !== "other";
const isStuck = (task) => task.command !== null;
let shownTasks = PAGE_TASKS;

export const countNeeds = ({ cards, tasks, notices }) =>
  cards.filter(needsYou).length + tasks.filter(isStuck).length + notices.length;

export function listView(changed) {
  const showMore = () => {
    shownTasks += PAGE_TASKS;
    changed();
  };

  function parts({ cards, tasks, notices, batch }) {
    const taskPart = (task) => part(`task ${task.task_id}`, task, () => taskOf(task));
    const needy = [
      ...cards.filter(waits).map((card) => fullCard(card)),
      ...notices.map((notice) => part(`notice ${notice.id}`, notice, () => noticeOf(notice))),
      ...tasks.filter(isStuck).map(taskPart),
      ...cards.filter((card) => needsYou(card) && !waits(card)).map((card) => fullCard(card)),
    ];
    const [others, queue] = [cards.filter((card) => !needsYou(card)), tasks.filter((task) => !isStuck(task))];
    const isEmpty = cards.length + tasks.length === 0;
    const calm = isEmpty ? "No pane has an agent. Start one with `panewatch run -- claude`." : "Nothing needs you.";
    const more = queue.length - shownTasks;
    return [
      title("Needs you"),
      needy.length ? needy : part("calm", calm, () => sentence(calm, { class: "calm" })),
      others.length > 0 && [title("Other agents"), others.map(briefCard)],
      batch && [title("Queue"), part("batch", batch, () => batchOf(batch))],
      queue.slice(0, shownTasks).map(taskPart),
      more > 0 && part("more", more, () => moreButton(`… Show more (${more} tasks left)`, showMore)),
    ];
  }

  return { parts };
}

function batchOf({ counts, branches, paused }) {
  const count = ([state, number]) => h("span", { class: `state ${state}` }, `${number} ${state}`);
  const pause = paused && h("span", { class: "state held" }, "paused");
  return h(
    "section",
    { class: "card", "aria-label": "The list's progress" },
    h("p", { class: "counts" }, Object.entries(counts).map(count), pause),
    branches.length > 0 && h("p", { class: "place" }, "On ", h("code", {}, branches.join(", "))),
  );
}

function noticeOf(notice) {
  const [name, link] = NOTICES[notice.kind](notice);
  const label = h("b", {}, name);
  const button =
    notice.kind === "paused"
      ? actionButton("Resume", "primary", "queue/resume", {})
      : actionButton("Mark read", "", "opened", { id: notice.id });
  return h(
    "article",
    { class: "card failed", "aria-label": name },
    heading(h("h3", {}, link ? h("a", { href: link }, label) : label)),
    sentence(notice.sentence, { class: "why" }),
    h("div", { class: "actions" }, button),
  );
}

function taskOf({ task_id: id, name, state, reason, command }) {
  const href = linkTo("task", id);
  const top = heading(h("h3", {}, h("a", { href }, h("b", {}, name))), state);
  const card = (style, ...rest) => h("article", { class: `card ${style}`, "aria-label": `task ${name}` }, top, rest);
  if (!command) return card("brief", reason && h("p", { class: "hint" }, reason));
  if (state !== "failed") return card("held", sentence(reason, { class: "why" }), adviceOf({ command }));
  const open = h("a", { class: "back", href }, "Read it all, then retry or remove it");
  return card("failed", h("p", { class: "why" }, reason), open);
}
