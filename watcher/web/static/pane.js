// A pane: its card, and its live screen.

import { get } from "./api.js";
import { fullCard } from "./cards.js";
import { box, h, part, title, troublePart } from "./dom.js";
import { Reading } from "./feed.js";

const SCREEN_MS = 500;
const NARROW_PX = 768;

/** A rule or a gap as wide as the terminal would wrap into several lines of nothing. */
const tightened = (text) => text.replace(/([ \u2500-\u259f])\1{30,}/g, (run) => run.slice(0, 30));

export function paneView(pane, changed) {
  const screen = new Reading(() => get("screen", { pane }), SCREEN_MS, changed);
  let wraps = innerWidth < NARROW_PX;

  function wrapSwitch() {
    const input = h("input", { type: "checkbox" });
    input.checked = wraps;
    input.addEventListener("change", () => {
      wraps = input.checked;
      changed();
    });
    return h("label", { class: "switch" }, input, "Wrap long lines");
  }

  function parts({ cards }) {
    const card = cards.find((one) => one.pane === pane);
    if (!card) return [part("gone", 0, () => h("p", { class: "calm" }, "That pane is gone, or has no agent."))];
    const text = (wraps ? tightened : String)(screen.value?.text ?? "");
    const style = wraps ? "screen wraps" : "screen";
    const frame = { class: style, tabindex: "0", role: "region", "aria-label": "Live screen" };
    return [
      fullCard(card, { isLink: false }),
      title("Screen"),
      troublePart(screen),
      // The frame stays, and so does how far it is scrolled.
      box("screen", "div", frame, [part("text", text, () => h("pre", {}, text))]),
      part("wrap", 0, wrapSwitch),
    ];
  }

  return { parts, close: () => screen.close() };
}
