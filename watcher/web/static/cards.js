// One agent or job, as a card with all that it asks of a person.

import { actionButton, adviceButton } from "./actions.js";
import { dialogOf } from "./dialog.js";
import { box, h, linkTo, part, sentence } from "./dom.js";
import { serverNow } from "./feed.js";
import { textForm } from "./forms.js";
import { longText } from "./texts.js";

export const nameOf = (card) => `${card.name}, ${card.agent} in ${card.window ?? card.where}`;
const linkToWork = (job) => (job.task_id ? linkTo("task", job.task_id) : linkTo("job", job.job_id));
const opens = ({ pane, group, job }) => (pane && group !== "held" ? linkTo("pane", pane) : linkToWork(job));

function age(since) {
  const seconds = Math.max(serverNow() - since, 0);
  const [unit, size] = [["d", 86400], ["h", 3600], ["m", 60]].find(([, size]) => seconds >= size) ?? [];
  return unit ? `${Math.floor(seconds / size)}${unit}` : "";
}

function heading(card, isLink) {
  const name = [card.agent, card.name];
  const state = card.group === "held" ? "held" : card.group === "unread" ? "unread" : card.state;
  const place = [card.window, card.where].filter(Boolean).join(" · ");
  const lasted = card.since ? age(card.since) : "";
  const title = () => [h("b", {}, name[1]), " ", h("span", { class: "agent" }, name[0])];
  return box("heading", "div", { class: "heading" }, [
    part("name", [name, isLink && opens(card)], () =>
      h("h3", {}, isLink ? h("a", { href: opens(card) }, title()) : title()),
    ),
    part("state", [state, lasted], () => h("span", { class: `state ${state}` }, state, h("small", {}, lasted))),
    place && part("place", place, () => h("p", { class: "place" }, place)),
  ]);
}

/** A line, for one that needs nobody. */
export function briefCard(card) {
  const note = card.note ?? card.job?.summary;
  return box(card.key, "article", { class: "card brief", "aria-label": nameOf(card) }, [
    heading(card, true),
    note && part("note", note, () => h("p", { class: "gist" }, note)),
  ]);
}

export function fullCard(card, { isLink = true } = {}) {
  const { dialog, job } = card;
  const isRead = card.state === "idle" && card.group !== "held";
  return box(card.key, "article", { class: `card ${card.group}`, "aria-label": nameOf(card) }, [
    heading(card, isLink),
    job && part("job", [job.job_id, job.summary], () => jobLink(job)),
    dialog && part("dialog", [card.pane, dialog, job?.job_id], () => dialogOf(card)),
    !dialog && card.group === "asks" && part("unread dialog", 0, unreadableDialog),
    card.group === "held" && heldParts(card),
    isRead && part("turn", [card.turn_facts, card.last_words, card.turn], () => turnOf(card)),
    isRead && card.generation && replyPart(card),
  ]);
}

const jobLink = (job) =>
  h("p", { class: "job" }, h("a", { href: linkToWork(job) }, `Job ${job.job_id.slice(0, 8)}`), " ", job.summary);

const unreadableDialog = () => h("p", {}, "It waits for an answer, but its dialog cannot be read. Look at its screen.");

function heldParts(card) {
  const { advice, shown, changed } = card.job;
  // A report is sealed, and a change of tests accepted, only beside its text.
  const unread = { seal: "Read the report, to seal it", accept_without: "Read the change, to accept it" };
  const words = unread[advice.action?.name];
  const next = () => (words ? h("a", { class: "back", href: linkToWork(card.job) }, words) : adviceOf(advice, shown));
  return box("held", "div", { class: "stack" }, [
    reasonParts(advice, shown, card, advice.action?.name !== "accept"),
    changed && part("changed", changed, () => h("p", { class: "hint" }, `Changed: ${changed}`)),
    part("advice", [advice.command, advice.action, shown], next),
  ]);
}

/** The failure first. The agent's words stand right above the box that answers them. */
export function reasonParts({ failure, last_words: words, sentence: why }, shown, card, mayReply) {
  const labelled = (label, style, text) => h("div", { class: "stack" }, h("p", { class: style }, label), text);
  const output = () => longText(failure.output, "pre.output", { head: 12, tail: 3 });
  const reply = () =>
    textForm(`job ${shown.job_id}`, `Reply to ${nameOf(card)}`, "Reply…", (typed, onDone) => [
      actionButton("Send", "primary", "reply", () => ({ ...shown, text: typed() }), { onDone }),
    ]);
  return [
    failure && part("failure", failure, () => labelled(failure.headline, "fails", output())),
    part("why", why, () => sentence(why, { class: "why" })),
    words && part("said", words, () => labelled("The agent said:", "hint", lastWords(words))),
    mayReply && card?.state === "idle" && part("reply", shown, reply),
  ];
}

/** A question comes last, so it is the start that is left out. */
const lastWords = (words) => longText(words, "blockquote", { head: 0, tail: 14 });

export function adviceOf(advice, shown) {
  const { action, command } = advice;
  if (!action) return h("p", { class: "hint" }, "At a terminal: ", h("code", {}, command));
  const quote = action.text && !advice.sends_failure && h("blockquote", { class: "hint" }, action.text);
  return h("div", { class: "actions advice" }, quote, adviceButton(advice, shown));
}

function turnOf({ turn, turn_facts: facts, last_words: words }) {
  return h(
    "div",
    { class: "stack" },
    facts && sentence(facts.join(", "), { class: "asks" }),
    words ? lastWords(words) : h("p", { class: "hint" }, turn ? "Its turn has ended." : "It is idle."),
  );
}

function replyPart(card) {
  const { pane, generation, turn } = card;
  const isUnread = card.group === "unread";
  return part("reply", [pane, generation, turn, isUnread], () =>
    textForm(`pane ${pane} ${generation}`, `Reply to ${nameOf(card)}`, "Reply…", (typed, onDone) => [
      isUnread && actionButton("Mark read", "", "read", { pane, turn }),
      actionButton("Send", "primary", "say", () => ({ pane, generation, turn, text: typed() }), { onDone }),
    ]),
  );
}
