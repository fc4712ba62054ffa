// A job: its checklist, checks, report and diff, and the ways to end it.

import { jobButton } from "./actions.js";
import { get } from "./api.js";
import { adviceOf, fullCard, nameOf, reasonParts } from "./cards.js";
import { changeParts, diffOf } from "./change.js";
import { box, h, heading, linkTo, marked, part, sentence, title, troublePart } from "./dom.js";
import { Reading } from "./feed.js";
import { longText } from "./texts.js";

const JOB_MS = 5000; // And at once, whenever its card changes.
const CONDITIONS = {
  attribution: "Session",
  execution_anchor: "Start",
  report_finalized: "Report",
  fresh_idle: "Idle",
  no_blocker: "Dialogs",
  side_effects: "Requirements",
};

/** `inTask` leaves out what the task's own view has. */
export function jobView(id, changed, inTask = false) {
  const details = new Reading(() => get(`jobs/${encodeURIComponent(id)}`), JOB_MS, changed);

  function parts({ cards }) {
    const job = details.value;
    const card = cards.find((one) => one.job?.job_id === (job?.shown.job_id ?? id));
    details.followCard([card?.state, card?.job]);
    if (!job) return [troublePart(details)];
    const gate = [title("Checklist"), part("checklist", job.checklist, () => checklist(job.checklist))];
    // A job that is held is read for why, and any other for what it did.
    const isHeld = job.active && !job.approved;
    return [
      troublePart(details),
      job.task && !inTask && part("of task", job.task, () => taskOf(job.task)),
      summary(job, card, inTask),
      card?.group === "asks" && fullCard(card),
      job.tests_changed && changedTestParts(job.tests_changed),
      ...(isHeld ? [gate, workParts(job)] : [workParts(job), gate]),
      job.active && part("endings", [job.shown, job.approved], () => endings(job)),
    ];
  }

  return { parts, close: () => details.close() };
}

function taskOf({ task_id: id, state, headline }) {
  const link = h("a", { href: linkTo("task", id) }, h("b", {}, headline));
  return h("section", { class: `card ${state}` }, heading(h("h3", {}, link), state));
}

function changedTestParts({ tests, diff, reason }) {
  const names = () => checkLines(tests.map((name) => ({ result: "failed", sentence: name })));
  return [
    tests.length > 0 && [title("Old tests that fail"), part("old-tests", tests, names)],
    title("The agent's report begins"),
    part("reason", reason, () => h("pre", { class: "card report" }, reason)),
    title("What changed in the test files"),
    part("test-diff", diff, () => h("div", { class: "card files" }, diffOf(diff))),
  ].flat();
}

function workParts({ changed, change, checks, long_report: report, report_caveat: caveat, shown }) {
  const text = () => h("div", { class: "card" }, longText(report, "pre.report", { head: 60, tail: 0 }));
  return [
    changed && [title(`Changed: ${changed}`), change && changeParts(change, shown.fingerprint)],
    checks.length > 0 && [title("Checks"), part("checks", checks, () => checkLines(checks))],
    title("Report"),
    caveat && part("report caveat", caveat, () => sentence(caveat, { class: "caveat" })),
    report.text && part("report", [report, shown.report], text),
  ];
}

function summary(job, card, inTask) {
  const { shown, advice, status } = job;
  const hasOwnButton = ["accept", "cancel"].includes(advice.action?.name) || card?.group === "asks";
  const where = () => (card?.pane ? h("a", { href: linkTo("pane", card.pane) }, nameOf(card)) : job.agent);
  return box("summary", "section", { class: job.needs_person ? "card held" : "card" }, [
    part("heading", [shown.job_id, shown.attempt_id, status, card?.pane], () =>
      heading(h("h2", {}, `Job ${shown.job_id.slice(0, 8)}`), status, [`Attempt ${shown.attempt_id} · `, where()]),
    ),
    !inTask && part("prompt", job.prompt, () => longText(job.prompt, "blockquote", { head: 3, tail: 0 })),
    reasonParts(advice, shown, card, job.needs_person),
    job.needs_person && !hasOwnButton && part("advice", [advice, shown], () => adviceOf(advice, shown)),
  ]);
}

function checklist(lines) {
  const item = (line) => {
    const said = sentence(line.sentence, { class: line.result === "pass" ? "hint" : "why" });
    said.prepend(h("b", {}, `${CONDITIONS[line.name] ?? line.name}. `));
    return marked(line.result, said);
  };
  return h("ul", { class: "card checklist" }, lines.map(item));
}

function checkLines(lines) {
  return h("ul", { class: "card checklist" }, lines.map((line) => marked(line.result, h("p", {}, line.sentence))));
}

/** They stay in view only once there is something to accept. */
function endings({ shown, approved }) {
  const buttons = [jobButton("cancel", shown, ""), approved && jobButton("accept", shown, "primary")];
  return h("div", { class: approved ? "actions endings" : "actions" }, h("div", { class: "pair" }, buttons));
}
