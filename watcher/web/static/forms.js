// A box to type in, with its buttons. What is typed is kept on this device until it is sent.

import { h } from "./dom.js";

const DRAFTS_KEY = "panewatch-drafts";
const MAX_DRAFTS = 30;

const drafts = () => new Map(JSON.parse(localStorage.getItem(DRAFTS_KEY) ?? "[]"));

function keepDraft(key, text) {
  const all = drafts();
  all.delete(key);
  if (text) all.set(key, text);
  localStorage.setItem(DRAFTS_KEY, JSON.stringify([...all].slice(-MAX_DRAFTS)));
}

/** `buttonsFor(typed, onDone)` makes the buttons. Ctrl-Enter taps the last. */
export function textForm(key, label, placeholder, buttonsFor) {
  const field = h("textarea", { rows: 2, placeholder, "aria-label": label });
  field.value = drafts().get(key) ?? "";
  field.addEventListener("input", () => keepDraft(key, field.value));
  const onDone = () => {
    field.value = "";
    keepDraft(key, "");
  };
  const buttons = h("div", { class: "pair" }, buttonsFor(() => field.value, onDone));
  field.addEventListener("keydown", ({ key: pressed, ctrlKey, metaKey }) => {
    if (pressed === "Enter" && (ctrlKey || metaKey)) buttons.lastChild.click();
  });
  return h("div", { class: "actions" }, field, buttons);
}
