// A pane: its card, and its live screen.

import { get } from "./api.js";
import { fullCard } from "./cards.js";
import { box, h, part, sentence } from "./dom.js";
import { Reading } from "./feed.js";
import { title } from "./list.js";

const SCREEN_MS = 500;

export function paneView(pane, changed) {
  const screen = new Reading(() => get("screen", { pane }), SCREEN_MS, changed);
  let wraps = false;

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
    const text = screen.value?.text ?? "";
    const frame = { class: wraps ? "screen wraps" : "screen", tabindex: "0", role: "region", "aria-label": "Live screen" };
    return [
      fullCard(card, { isLink: false }),
      title("Screen"),
      screen.trouble && part("trouble", screen.trouble, () => sentence(screen.trouble, { class: "caveat" })),
      // The frame stays, and so does how far it is scrolled.
      box("screen", "div", frame, [part("text", text, () => h("pre", {}, text))]),
      part("wrap", 0, wrapSwitch),
    ];
  }

  return { parts, close: () => screen.close() };
}
