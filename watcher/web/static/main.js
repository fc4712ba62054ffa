// Which view is open, and drawing it. The address's fragment names it: #pane=%253, #job=3fa9c21e, #task=ID or #pair=CODE.

import { post, token } from "./api.js";
import { steadily } from "./buttons.js";
import { h, part, patch, sentence } from "./dom.js";
import { feed, follow } from "./feed.js";
import { jobView } from "./job.js";
import { countNeeds, listView } from "./list.js";
import { pairingParts, pairWith } from "./pairing.js";
import { paneView } from "./pane.js";
import { keepPlace, placeRestorer } from "./place.js";
import { taskView } from "./task.js";

const [main, tally, troubles] = ["main", "#tally", "#troubles"].map((name) => document.querySelector(name));
let view = listView(draw);
let isList = false;
let afterDraw = () => {};

async function open() {
  const named = new URLSearchParams(location.hash.slice(1));
  if (named.has("pair")) {
    history.replaceState(null, "", location.pathname);
    await pairWith(named.get("pair"));
  }
  if (isList) keepPlace(main);
  view.close?.();
  const [pane, job, task] = ["pane", "job", "task"].map((kind) => named.get(kind));
  view = pane ? paneView(pane, draw) : job ? jobView(job, draw) : task ? taskView(task, draw) : listView(draw);
  isList = !(pane || job || task);
  afterDraw = isList ? placeRestorer(main) : opener(pane ?? job);
  main.replaceChildren();
  scrollTo(0, 0);
  draw();
}

/** An error or an exit needs a person until they have opened it. If this fails, its card still has a button. */
function opener(id) {
  let isSent = false;
  return () => {
    const notice = feed.cardList?.notices.find((one) => id && (one.id === id || one.pane === id));
    if (!notice || isSent || document.hidden) return;
    isSent = true;
    post("opened", { id: notice.id }).catch(() => {});
  };
}

function draw() {
  const { cardList, link } = feed;
  const count = cardList && countNeeds(cardList);
  const said = link === "lost" ? [`${feed.trouble} The buttons are off until it is back.`] : (cardList?.troubles ?? []);
  const need = count ? `${count} ${count === 1 ? "needs" : "need"} you` : said.length ? "" : "All quiet";
  const status = { starting: "Connecting…", lost: "Offline", unpaired: "", live: need }[link];
  document.title = count ? `(${count}) panewatch` : "panewatch";
  steadily(() => {
    patch(tally, [part("status", status, () => h("span", { class: link === "live" && count ? "calls" : "" }, status))]);
    patch(troubles, said.map((one) => part(one, 0, () => sentence(one))));
    if (link === "unpaired") patch(main, pairingParts(token() !== null));
    else patch(main, cardList ? [!isList && back, ...view.parts(cardList)] : []);
    afterDraw();
  });
}

const back = part("back", 0, () => h("a", { class: "back", href: "#" }, "‹ All agents"));

addEventListener("hashchange", () => open().then(() => main.focus({ preventScroll: true })));
addEventListener("pagehide", () => isList && keepPlace(main));
await open();
follow(draw);
