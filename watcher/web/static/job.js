// A job: its checklist, checks, report and diff, and the ways to end it.

import { jobButton } from "./acts.js";
import { get } from "./api.js";
import { adviceOf, fullCard } from "./cards.js";
import { box, h, linkTo, part, sentence } from "./dom.js";
import { Reading } from "./feed.js";
import { title } from "./list.js";

const JOB_MS = 5000; // And at once, whenever its card changes.
const MARKS = { pass: "✓", passed: "✓", fail: "✗", failed: "✗" };
const CONDITIONS = {
  attribution: "The same agent and session",
  execution_anchor: "It did the work",
  report_finalized: "The report is sealed",
  fresh_idle: "The agent is at rest",
  no_blocker: "No dialog is unanswered",
  side_effects: "What was required holds",
};
const DIFF_STYLES = [["diff --git", "file"], ["+++ ", "meta"], ["--- ", "meta"], ["@@", "hunk"], ["+", "added"], ["-", "removed"]];

export function jobView(id, changed) {
  const details = new Reading(() => get(`jobs/${encodeURIComponent(id)}`), JOB_MS, changed);
  let lastCard;

  function parts({ cards }) {
    const job = details.value;
    const card = cards.find((one) => one.job?.job_id === (job?.shown.job_id ?? id));
    const cardNow = JSON.stringify([card?.state, card?.job]);
    if (cardNow !== (lastCard ?? cardNow)) details.again();
    lastCard = cardNow;
    const trouble = details.trouble && part("trouble", details.trouble, () => sentence(details.trouble, { class: "caveat" }));
    if (!job) return [trouble];
    return [
      trouble,
      summary(job, card),
      card?.group === "asks" && fullCard(card),
      title("Checklist"),
      part("checklist", job.checklist, () => checklist(job.checklist)),
      job.checks.length > 0 && [title("Checks"), part("checks", job.checks, () => checks(job.checks))],
      title("Report"),
      part("report", job.report, () => excerpt(job.report, "report", job.report.text)),
      job.changed && [title(`Changed: ${job.changed}`), part("diff", job.diff, () => excerpt(job.diff, "diff", diffLines(job.diff.text)))],
      job.active && part("endings", [job.shown, job.approved], () => endings(job)),
    ];
  }

  return { parts, close: () => details.close() };
}

function summary(job, card) {
  const { shown, advice, status } = job;
  const hasOwnButton = ["accept", "cancel"].includes(advice.action?.name) || card?.group === "asks";
  const where = () => (card?.pane ? h("a", { href: linkTo("pane", card.pane) }, `${job.agent} in ${card.where}`) : job.agent);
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
    part("why", advice.sentence, () => sentence(advice.sentence, { class: "why" })),
    job.needs_person && !hasOwnButton && part("advice", [advice, shown], () => adviceOf(advice, shown)),
  ]);
}

const mark = (result) => h("span", { class: `mark ${result}`, role: "img", "aria-label": result }, MARKS[result] ?? "?");

function checklist(lines) {
  const item = ({ name, result, sentence: said }) =>
    h("li", {}, mark(result), h("div", {}, h("b", {}, CONDITIONS[name] ?? name), sentence(said, { class: result === "pass" ? "hint" : "why" })));
  return h("ul", { class: "card checklist" }, lines.map(item));
}

function checks(lines) {
  return h("ul", { class: "card checklist" }, lines.map((line) => h("li", {}, mark(line.result), h("p", {}, line.sentence))));
}

function excerpt({ text, caveat }, style, content) {
  return h("div", { class: "stack" }, caveat && sentence(caveat, { class: "caveat" }), text && h("pre", { class: `card ${style}` }, content));
}

function diffLines(text) {
  const styleOf = (line) => DIFF_STYLES.find(([start]) => line.startsWith(start))?.[1] ?? "";
  return text.split(/(?<=\n)/).map((line) => h("span", { class: styleOf(line) }, line));
}

function endings({ shown, approved }) {
  const buttons = [jobButton("cancel", shown, ""), approved && jobButton("accept", shown, "primary")];
  return h("div", { class: "actions endings" }, h("div", { class: "pair" }, buttons));
}
