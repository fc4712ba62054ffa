// What came of a tap, and the question before one that is hard to take back.

import { button, steadily, unsettle } from "./buttons.js";
import { h, sentence } from "./dom.js";

const GOOD_NEWS_MS = 3000;
const news = document.querySelector("#news");
const sheet = document.querySelector("dialog");
let timer;

/** Unless it is `passing`, it stays until it is dismissed or replaced. */
export function tell(sentences, { passing = false } = {}) {
  dismiss();
  const close = h("button", { type: "button", "aria-label": "Dismiss" }, "×");
  close.addEventListener("click", dismiss);
  const said = h("div", {}, sentences.map((one) => sentence(one)));
  news.append(h("div", { class: passing ? "note" : "note stays" }, said, close));
  if (passing) timer = setTimeout(dismiss, GOOD_NEWS_MS);
}

function dismiss() {
  clearTimeout(timer);
  const covered = news.firstChild?.getBoundingClientRect();
  news.replaceChildren();
  if (covered) {
    unsettle((element) => {
      const place = element.getBoundingClientRect();
      return place.bottom > covered.top && place.top < covered.bottom;
    });
  }
}

export function confirmed(question, label) {
  const back = h("button", { type: "button", autofocus: "" }, "Go back");
  back.addEventListener("click", () => sheet.close());
  const go = button(label, "danger", () => sheet.close("yes"));
  steadily(() => {
    sheet.returnValue = "";
    sheet.replaceChildren(sentence(question, { id: "question" }), h("div", { class: "pair" }, back, go));
    sheet.showModal();
  });
  return new Promise((resolve) => {
    const closed = () => {
      sheet.replaceChildren();
      unsettle(() => true);
      resolve(sheet.returnValue === "yes");
    };
    sheet.addEventListener("close", closed, { once: true });
  });
}
