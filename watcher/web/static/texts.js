// Long texts. Nothing is left out without a mark, and the mark is a button that shows the rest.

import { get } from "./api.js";
import { steadily } from "./buttons.js";
import { h } from "./dom.js";
import { tell } from "./news.js";

const LINE_CHARS = 90;
const SLACK_CHARS = 80; // So little is not worth a tap.

/** It changes only what is shown, so it works while the other buttons are off. */
export function moreButton(label, show) {
  const element = h("button", { type: "button", class: "more" }, label);
  element.addEventListener("click", async () => {
    try {
      await show(element);
    } catch (failure) {
      tell([failure.message]);
    }
  });
  return element;
}

/** Its first `head` lines and its last `tail`. `rest` is set if the server has more than `text`. */
export function longText({ text, rest }, selector, { head, tail }) {
  const [tag, style = ""] = selector.split(".");
  const element = h(tag, { class: style });
  const lines = text.split("\n");
  const start = lines.slice(0, head).join("\n").slice(0, head * LINE_CHARS);
  const end = tail ? lines.slice(-tail).join("\n").slice(-tail * LINE_CHARS) : "";
  const showAll = moreButton("… Show all", async () => {
    const whole = rest ? (await get("text", rest)).text : text;
    steadily(() => element.replaceChildren(whole));
  });
  if (start.length + end.length + SLACK_CHARS < text.length) element.append(start, showAll, end);
  else if (rest) element.append(...(head ? [text, showAll] : [showAll, text]));
  else element.append(text);
  return element;
}

/** Puts `items` in `parent`, `size` at a time. */
export function paged(parent, items, size, noun, build, from = 0) {
  const left = items.length - from - size;
  parent.append(...items.slice(from, from + size).map(build));
  if (left <= 0) return parent;
  const next = (button) =>
    steadily(() => {
      button.remove();
      paged(parent, items, size, noun, build, from + size);
    });
  parent.append(moreButton(`… Show more (${left} ${noun} left)`, next));
  return parent;
}
