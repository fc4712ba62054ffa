// What an agent asks, with a button for each option and a box for an answer in one's own words.

import { actionButton } from "./actions.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { textForm } from "./forms.js";

const ASKS = {
  permission: "Asks for permission",
  question: "Asks a question",
  plan: "Has a plan to review",
  trust: "Asks whether to trust its folder",
  picker: "Has a menu open",
};

export function dialogOf({ pane, dialog, approvable, deniable, choosable, cut_note: cutNote, pane_note: paneNote, job }) {
  const shown = { pane, dialog: dialog.id };
  const choose = (option, index) => {
    const question = job && (async () => (await get("warning", { pane, option })).warning);
    const description = dialog.descriptions[index];
    const choice = () => actionButton(option, "option", "answer", { ...shown, option }, { question });
    if (!choosable[index] && option === dialog.text_option) return null;
    const label = choosable[index] ? choice() : h("p", {}, option);
    return (choosable[index] || !dialog.cut) && h("li", {}, label, description && h("p", { class: "hint" }, description));
  };
  const yes = () => approvable && actionButton("Approve", "primary", "approve", shown);
  return h(
    "div",
    { class: "actions" },
    h("p", { class: "asks" }, ASKS[dialog.kind] ?? "Waits for an answer"),
    h("pre", { class: "dialog" }, dialog.text),
    [cutNote, paneNote].map((note) => note && h("p", { class: "caveat" }, note)),
    deniable && h("div", { class: "pair" }, actionButton("Deny", "", "deny", shown), yes()),
    approvable && dialog.options.length > 0 && h("p", { class: "hint" }, "Approve allows it once. Or choose:"),
    dialog.options.length > 0 && h("ol", { class: "options" }, dialog.options.map(choose)),
    dialog.text_option && ownWords(shown, dialog),
  );
}

function ownWords(shown, dialog) {
  const send = (typed, onDone) =>
    actionButton("Send this answer", "primary", "answer", () => ({ ...shown, text: typed() }), { onDone });
  // By the question's last line, so that a draft stays while boxes are ticked.
  const draft = `answer ${shown.pane} ${dialog.text.split("\n").pop()}`;
  return textForm(draft, "Your own answer", "Your own answer…", send);
}
