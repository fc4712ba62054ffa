// A job: its checklist, checks, report and diff, and the ways to end it.

import { jobButton } from "./actions.js";
import { get } from "./api.js";
import { adviceOf, lastWordsOf, fullCard, nameOf } from "./cards.js";
import { box, h, linkTo, part, sentence, title, troublePart } from "./dom.js";
import { Reading } from "./feed.js";

const JOB_MS = 5000; // And at once, whenever its card changes.
const MARKS = { pass: "✓", passed: "✓", fail: "✗", failed: "✗" };
const CONDITIONS = {
  attribution: "Session",
  execution_anchor: "Start",
  report_finalized: "Report",
  fresh_idle: "Rest",
  no_blocker: "Dialogs",
  side_effects: "Requirements",
};
const LINE_STYLES = { "@": "hunk", "+": "added", "-": "removed" };

export function jobView(id, changed) {
  const details = new Reading(() => get(`jobs/${encodeURIComponent(id)}`), JOB_MS, changed);
  let lastCard;

  function parts({ cards }) {
    const job = details.value;
    const card = cards.find((one) => one.job?.job_id === (job?.shown.job_id ?? id));
    const cardNow = JSON.stringify([card?.state, card?.job]);
    if (cardNow !== (lastCard ?? cardNow)) details.again();
    lastCard = cardNow;
    if (!job) return [troublePart(details)];
    const gate = [title("Checklist"), part("checklist", job.checklist, () => checklist(job.checklist))];
    // A job that is held is read for why, and any other for what it did.
    const isHeld = job.active && !job.approved;
    return [
      troublePart(details),
      summary(job, card),
      card?.group === "asks" && fullCard(card),
      job.tests_changed && changedTestParts(job.tests_changed),
      ...(isHeld ? [gate, workParts(job)] : [workParts(job), gate]),
      job.active && part("endings", [job.shown, job.approved], () => endings(job)),
    ];
  }

  return { parts, close: () => details.close() };
}

function changedTestParts({ tests, diff, reason }) {
  const names = () => checkLines(tests.map((name) => ({ result: "failed", sentence: name })));
  return [
    tests.length > 0 && [title("Old tests that fail"), part("old-tests", tests, names)],
    title("The agent's report begins"),
    part("reason", reason, () => excerpt({ text: reason }, "report", reason)),
    title("What changed in the test files"),
    part("test-diff", diff, () => excerpt({ text: diff }, "diff", diffLines(diff))),
  ].flat();
}

function workParts({ changed, diff, checks, report }) {
  return [
    changed && [title(`Changed: ${changed}`), part("diff", diff, () => excerpt(diff, "diff", diffLines(diff.text)))],
    checks.length > 0 && [title("Checks"), part("checks", checks, () => checkLines(checks))],
    title("Report"),
    part("report", report, () => excerpt(report, "report", report.text)),
  ].flat();
}

function summary(job, card) {
  const { shown, advice, status } = job;
  const hasOwnButton = ["accept", "cancel"].includes(advice.action?.name) || card?.group === "asks";
  const where = () => (card?.pane ? h("a", { href: linkTo("pane", card.pane) }, nameOf(card)) : job.agent);
  return box("summary", "section", { class: job.needs_person ? "card held" : "card" }, [
    part("heading", [shown.job_id, shown.attempt_id, status, card?.pane], () =>
      h(
        "div",
        { class: "heading" },
        h("h2", {}, `Job ${shown.job_id.slice(0, 8)}`),
        h("span", { class: `state ${status}` }, status),
        h("p", { class: "place" }, `Attempt ${shown.attempt_id} · `, where()),
      ),
    ),
    part("task", job.summary, () => h("blockquote", {}, job.summary)),
    lastWordsOf(advice),
    part("why", advice.sentence, () => sentence(advice.sentence, { class: "why" })),
    job.needs_person && !hasOwnButton && part("advice", [advice, shown], () => adviceOf(advice, shown)),
  ]);
}

function marked(result, content) {
  const mark = h("span", { class: `mark ${result}`, role: "img", "aria-label": result }, MARKS[result] ?? "?");
  return h("li", {}, mark, content);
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

function excerpt({ text, caveat }, style, content) {
  const body = text && h("pre", { class: `card ${style}` }, content);
  return h("div", { class: "stack" }, caveat && sentence(caveat, { class: "caveat" }), body);
}

function diffLines(text) {
  let inHeader = false;
  return text.split(/(?<=\n)/).map((line) => {
    const beginsFile = line.startsWith("diff --git ");
    inHeader = beginsFile || (inHeader && !line.startsWith("@@"));
    return h("span", { class: beginsFile ? "file" : inHeader ? "meta" : (LINE_STYLES[line[0]] ?? "") }, line);
  });
}

function endings({ shown, approved }) {
  const buttons = [jobButton("cancel", shown, ""), approved && jobButton("accept", shown, "primary")];
  return h("div", { class: "actions endings" }, h("div", { class: "pair" }, buttons));
}
