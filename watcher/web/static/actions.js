// Sending one action to the server. Its body was made when its button was drawn, so it names what was on display.

import { post } from "./api.js";
import { button, showReadiness } from "./buttons.js";
import { pause } from "./feed.js";
import { confirmed, tell } from "./news.js";

const CATCH_UP_MS = 2500; // The watcher needs a tick to see what an action has done.
const SLOW_MS = 1500;
const NO_ANSWER = "No answer came. It may be done, or still under way, so look before you try again.";

const ADVICE = {
  accept: { label: "Accept" },
  accept_without: {
    label: "Accept without this check",
    question: "Complete this job although that check failed? All its other checks must still pass.",
  },
  cancel: { label: "Cancel job", question: "Cancel this job? Its agent is interrupted." },
  complete: { label: "Complete anyway", question: "Call this job completed on your word, without the gate?" },
  recheck: { label: "Run the checks again" },
  retry: { label: "Retry", question: "Start a new attempt? The agent gets the job's prompt again." },
  retry_elsewhere: { label: "Retry in the other pane", question: "Start a new attempt in the other pane?" },
  say: { label: "Send these words instead" },
  seal: { label: "Seal the report" },
  vouch: { label: "It was answered", question: "Record that you answered that dialog in its pane?" },
};

/**
 * `body` may be a function, for text that is typed later. `question` may be one too, and may find none to ask.
 * The button's neighbours are off until the action is over.
 */
export function actionButton(label, style, route, body, { question, onDone } = {}) {
  return button(label, style, async (element) => {
    const group = element.closest(".actions");
    const setBusy = (busy) => {
      group.setAttribute("aria-busy", busy);
      showReadiness();
    };
    let slow;
    setBusy(true);
    try {
      const asked = typeof question === "function" ? await question() : question;
      if (asked && !(await confirmed(asked, label))) return;
      slow = setTimeout(tell, SLOW_MS, ["Still at it…"]);
      const { done, notes } = await post(route, typeof body === "function" ? body() : body);
      clearTimeout(slow);
      tell([done, ...notes], { passing: notes.length === 0 });
      onDone?.();
      await pause(CATCH_UP_MS);
    } catch (failure) {
      clearTimeout(slow);
      tell([failure.status ? failure.message : NO_ANSWER]);
    } finally {
      setBusy(false);
    }
  });
}

export function jobButton(name, shown, style) {
  return actionButton(ADVICE[name].label, style, name, shown, ADVICE[name]);
}

export function adviceButton({ action, sends_failure: sendsFailure }, shown) {
  const { label, question } = ADVICE[action.name] ?? { label: action.name, question: "Take this step?" };
  // The reply box has the button that stands out, since this one sends other words than were typed.
  const style = question || (action.name === "say" && !sendsFailure) ? "" : "primary";
  const name = sendsFailure ? "Send the failure to the agent" : label;
  return actionButton(name, style, "advice", { ...shown, action }, { question });
}
