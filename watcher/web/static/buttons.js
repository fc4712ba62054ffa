// Buttons that change something. One that has just appeared or moved takes no tap, since the tap was meant for
// whatever was there before.

import { h } from "./dom.js";
import { canAct } from "./feed.js";

const SETTLE_MS = 800;
const MOVED_PX = 6;

const readyAt = new WeakMap();
const all = () => [...document.querySelectorAll("button.acts")];
let timer;

export function button(label, style, action) {
  const element = h("button", { type: "button", class: `acts ${style}` }, label);
  let pressedAt = null;
  element.addEventListener("pointerdown", () => (pressedAt = performance.now()));
  element.addEventListener("pointercancel", () => (pressedAt = null));
  element.addEventListener("click", (event) => {
    const at = (event.detail && pressedAt) || performance.now();
    pressedAt = null;
    if (isReady(element, at)) action(element);
  });
  return element;
}

const isReady = (element, at) => readyAt.get(element) <= at && !element.closest("[aria-busy=true]");

/** Every change of the page's layout goes through here. */
export function steadily(change) {
  const before = new Map(all().map((element) => [element, element.getBoundingClientRect()]));
  change();
  unsettle((element) => {
    const [was, is] = [before.get(element), element.getBoundingClientRect()];
    return !was || Math.abs(was.top - is.top) > MOVED_PX || Math.abs(was.left - is.left) > MOVED_PX;
  });
}

export function unsettle(isAffected) {
  const until = performance.now() + SETTLE_MS;
  for (const element of all().filter(isAffected)) readyAt.set(element, until);
  showReadiness();
}

export function showReadiness() {
  const now = performance.now();
  const waits = [];
  for (const element of all()) {
    element.disabled = !canAct();
    // Not `disabled`, which would drop the keyboard's focus.
    element.setAttribute("aria-disabled", element.disabled || !isReady(element, now));
    if (readyAt.get(element) > now) waits.push(readyAt.get(element) - now);
  }
  clearTimeout(timer);
  if (waits.length) timer = setTimeout(showReadiness, Math.min(...waits) + 1);
}
