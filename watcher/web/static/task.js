// A task: its story, its change, and what the queue can do with it. While it runs, its job stands within.

import { actionButton } from "./actions.js";
import { get } from "./api.js";
import { adviceOf } from "./cards.js";
import { changeParts } from "./change.js";
import { box, h, heading, linkTo, marked, part, title, troublePart } from "./dom.js";
import { Reading } from "./feed.js";
import { textForm } from "./forms.js";
import { jobView } from "./job.js";
import { longText } from "./texts.js";

const TASK_MS = 15_000; // And at once, whenever its card changes.

export function taskView(id, changed) {
  const details = new Reading(() => get("task", { id }), TASK_MS, changed);
  let job, jobId;

  function followJob(wanted) {
    if (wanted === jobId) return;
    job?.close();
    [job, jobId] = [wanted && jobView(wanted, changed, true), wanted];
  }

  function parts(cardList) {
    const task = details.value;
    const listed = cardList.tasks.find((one) => one.task_id === (task?.shown.task_id ?? id));
    details.followCard(listed);
    if (!task) return [troublePart(details)];
    followJob(task.card.state === "running" ? task.card.job_id : null);
    // What went wrong comes first, and once. A job tells its own need.
    const last = task.steps.at(-1);
    const wrong = last?.result === "fail" && last;
    const steps = wrong ? task.steps.slice(0, -1) : task.steps;
    const isJobs = job && !listed?.command;
    const { change, branch, commit, kept } = task;
    return [
      troublePart(details),
      summary(task, listed, !isJobs && wrong),
      job && box("job", "div", { class: "stack job-within" }, job.parts(cardList)),
      (task.can_retry || task.can_remove) && endingPart(task),
      steps.length > 0 && [title(wrong ? "Before that" : "What happened"), part("steps", steps, () => stepsOf(steps))],
      change?.files.length > 0 && [title("Its change"), changeParts(change, [commit, kept, task.shown])],
      branch && [title(`Add a task to ${branch}`), part("add", task.shown.task_id, () => addForm(task))],
    ];
  }

  function close() {
    details.close();
    job?.close();
  }

  return { parts, close };
}

function summary({ card, prompt, branch, commit, kept, shown, has_output: hasOutput }, listed, wrong) {
  const { name, state } = card;
  const facts = [branch && `For ${branch}`, commit && `commit ${commit.slice(0, 8)}`, kept && `work kept on ${kept}`];
  const place = facts.filter(Boolean).join(" · ");
  const rest = hasOutput && { kind: "task-output", id: shown.task_id };
  const why = () => h("div", { class: "stack" }, h("p", { class: "fails" }, wrong.title), detailOf(wrong, rest));
  return box("task", "section", { class: `card ${state}`, "aria-label": `task ${name}` }, [
    part("heading", [name, state, place], () => heading(h("h2", {}, name), state, place)),
    part("prompt", prompt, () => longText(prompt, "blockquote", { head: 3, tail: 0 })),
    wrong && part("why", [wrong, rest], why),
    state !== "failed" && listed?.command && part("advice", listed.command, () => adviceOf(listed)),
  ]);
}

const detailOf = ({ detail }, rest) => detail && longText({ text: detail, rest }, "pre.output", { head: 4, tail: 8 });

function stepsOf(steps) {
  const item = (step) => {
    const label = h("p", {}, step.job_id ? h("a", { href: linkTo("job", step.job_id) }, step.title) : step.title);
    return marked(step.result, h("div", { class: "stack" }, label, detailOf(step)));
  };
  return h("ol", { class: "card checklist story" }, steps.map(item));
}

function endingPart({ card, shown, can_retry: canRetry, can_remove: canRemove, needs_note: needsNote }) {
  const leave = () => (location.hash = "");
  const question = `Remove task ${card.name} from the queue?`;
  const remove = () => canRemove && actionButton("Remove", "", "task/remove", shown, { question, onDone: leave });
  const hint = needsNote ? "What more should be done?" : "A note for the agent, if you like…";
  const form = () =>
    textForm(`retry ${shown.task_id}`, "Note for the agent", hint, (typed, onDone) => [
      remove(),
      actionButton("Retry", "primary", "task/retry", () => ({ ...shown, note: typed() }), { onDone }),
    ]);
  const build = () => h("div", { class: "card" }, canRetry ? form() : h("div", { class: "actions" }, remove()));
  return part("ending", [shown, canRetry, canRemove, needsNote], build);
}

function addForm({ shown: { task_id: id }, branch }) {
  const form = textForm(`add ${branch}`, "New task", "What should be done?", (typed, onDone) => [
    actionButton("Add task", "", "task/add", () => ({ task_id: id, prompt: typed() }), { onDone }),
  ]);
  return h("div", { class: "card" }, form);
}
