// One agent or job, as a card with all that it asks of a person.

import { actionButton, adviceButton } from "./actions.js";
import { get } from "./api.js";
import { box, h, linkTo, part, sentence } from "./dom.js";
import { serverNow } from "./feed.js";

const ASKS = {
  permission: "Asks for permission",
  question: "Asks a question",
  plan: "Has a plan to review",
  trust: "Asks whether to trust its folder",
  picker: "Has a menu open",
};
const drafts = new Map();

export const nameOf = (card) => `${card.agent} in ${card.window ?? card.where}`;
const opens = ({ pane, group, job }) => (pane && group !== "held" ? linkTo("pane", pane) : linkTo("job", job.job_id));

function age(since) {
  const seconds = Math.max(serverNow() - since, 0);
  const [unit, size] = [["d", 86400], ["h", 3600], ["m", 60]].find(([, size]) => seconds >= size) ?? [];
  return unit ? `${Math.floor(seconds / size)}${unit}` : "";
}

function heading(card, isLink) {
  const name = [card.agent, card.window ?? card.where];
  const state = card.group === "held" ? "held" : card.group === "unread" ? "unread" : card.state;
  const place = [card.window && card.where, card.branch].filter(Boolean).join(" · ");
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
    card.group === "held" && heldParts(job),
    isRead && part("turn", [card.turn_facts, card.last_words, card.turn], () => turnOf(card)),
    card.state === "idle" && card.generation && (isRead || !isLink) && replyPart(card),
  ]);
}

const jobLink = ({ job_id: id, summary }) =>
  h("p", { class: "job" }, h("a", { href: linkTo("job", id) }, `Job ${id.slice(0, 8)}`), " ", summary);

const unreadableDialog = () => h("p", {}, "It waits for an answer, but its dialog cannot be read. Look at its screen.");

function dialogOf({ pane, dialog, approvable, deniable, choosable, cut_note: cutNote, job }) {
  const shown = { pane, dialog: dialog.id };
  const choose = (option, index) => {
    const question = job && (async () => (await get("warning", { pane, option })).warning);
    const description = dialog.descriptions[index];
    const choice = () => actionButton(option, "option", "answer", { ...shown, option }, { question });
    return choosable[index] && h("li", {}, choice(), description && h("p", { class: "hint" }, description));
  };
  const yes = () => approvable && actionButton("Approve", "primary", "approve", shown);
  return h(
    "div",
    { class: "actions" },
    h("p", { class: "asks" }, ASKS[dialog.kind] ?? "Waits for an answer"),
    h("pre", { class: "dialog" }, dialog.text),
    cutNote && h("p", { class: "caveat" }, cutNote),
    deniable && h("div", { class: "pair" }, actionButton("Deny", "", "deny", shown), yes()),
    approvable && dialog.options.length > 0 && h("p", { class: "hint" }, "Approve allows it once. Or choose:"),
    dialog.options.length > 0 && h("ol", { class: "options" }, dialog.options.map(choose)),
  );
}

function heldParts({ advice, shown, changed }) {
  // A report is sealed only beside its text.
  const readFirst = () => h("a", { class: "back", href: linkTo("job", shown.job_id) }, "Read the report, to seal it");
  const next = advice.action?.name === "seal" ? readFirst : () => adviceOf(advice, shown);
  return box("held", "div", { class: "stack" }, [
    lastWordsOf(advice),
    part("why", advice.sentence, () => sentence(advice.sentence, { class: "why" })),
    changed && part("changed", changed, () => h("p", { class: "hint" }, `Changed: ${changed}`)),
    part("advice", [advice.command, advice.action, shown], next),
  ]);
}

/** They stand above the advice, since what that sends may answer a question. */
export const lastWordsOf = ({ last_words: words }) =>
  words &&
  part("said", words, () => h("div", {}, h("p", { class: "hint" }, "The agent said:"), h("blockquote", {}, words)));

export function adviceOf({ action, command }, shown) {
  if (!action) return h("p", { class: "hint" }, "At a terminal: ", h("code", {}, command));
  return h("div", { class: "actions" }, action.text && h("blockquote", {}, action.text), adviceButton(action, shown));
}

function turnOf({ turn, turn_facts: facts, last_words: words }) {
  return h(
    "div",
    { class: "stack" },
    facts && sentence(facts.join(", "), { class: "asks" }),
    words ? h("blockquote", {}, words) : h("p", { class: "hint" }, turn ? "Its turn has ended." : "It is idle."),
  );
}

function replyPart(card) {
  const { pane, generation, turn } = card;
  const isUnread = card.group === "unread";
  return part("reply", [pane, generation, turn, isUnread], () => {
    const draft = `${pane} ${generation}`;
    const field = h("textarea", { rows: 2, placeholder: "Reply…", "aria-label": `Reply to ${nameOf(card)}` });
    field.value = drafts.get(draft) ?? "";
    field.addEventListener("input", () => drafts.set(draft, field.value));
    const onDone = () => {
      drafts.delete(draft);
      field.value = "";
    };
    const send = actionButton("Send", "primary", "say", () => ({ pane, generation, turn, text: field.value }), { onDone });
    field.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (key === "Enter" && (ctrlKey || metaKey)) send.click();
    });
    const markRead = isUnread && actionButton("Mark read", "", "read", { pane, turn });
    return h("div", { class: "actions" }, field, h("div", { class: "pair" }, markRead, send));
  });
}
