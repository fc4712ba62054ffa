// The first view: what needs you, then the other agents, then the queue.

import { adviceOf, briefCard, fullCard } from "./cards.js";
import { h, linkTo, part, sentence, title } from "./dom.js";

const needsYou = (card) => card.group !== "other";
const isStuck = (task) => task.command !== null;

export const countNeeds = ({ cards, tasks }) => cards.filter(needsYou).length + tasks.filter(isStuck).length;

export function listView() {
  return { parts };
}

function parts({ cards, tasks, more_tasks: more }) {
  const taskPart = (task) => part(`task ${task.task_id}`, task, () => taskOf(task));
  const needy = [...cards.filter(needsYou).map((card) => fullCard(card)), ...tasks.filter(isStuck).map(taskPart)];
  const [others, queue] = [cards.filter((card) => !needsYou(card)), tasks.filter((task) => !isStuck(task))];
  const calm = cards.length ? "Nothing needs you." : "No pane has an agent. Start one with `panewatch run -- claude`.";
  return [
    title("Needs you"),
    needy.length ? needy : part("calm", calm, () => sentence(calm, { class: "calm" })),
    others.length > 0 && [title("Other agents"), ...others.map(briefCard)],
    queue.length > 0 && [title("Queue"), ...queue.map(taskPart)],
    more > 0 && part("more", more, () => sentence(`And ${more} more, in \`panewatch queue list\`.`, { class: "hint" })),
  ];
}

function taskOf({ name, state, job_id: job, reason, command }) {
  const label = h("b", {}, name);
  return h(
    "article",
    { class: command ? "card held" : "card brief", "aria-label": `task ${name}` },
    h(
      "div",
      { class: "heading" },
      h("h3", {}, job ? h("a", { href: linkTo("job", job) }, label) : label),
      h("span", { class: `state ${state}` }, state),
    ),
    reason && sentence(reason, { class: command ? "why" : "hint" }),
    command && adviceOf({ command }),
  );
}
