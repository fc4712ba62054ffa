// Which view is open, and drawing it. The address's fragment names it: #pane=%253, #job=3fa9c21e or #pair=CODE.

import { token } from "./api.js";
import { steadily } from "./buttons.js";
import { h, part, patch, sentence } from "./dom.js";
import { feed, follow } from "./feed.js";
import { jobView } from "./job.js";
import { countNeeds, listView } from "./list.js";
import { pairingParts, pairWith } from "./pairing.js";
import { paneView } from "./pane.js";

const [main, tally, troubles] = ["main", "#tally", "#troubles"].map((name) => document.querySelector(name));
let view = listView();
let isList = true;

async function open() {
  const named = new URLSearchParams(location.hash.slice(1));
  if (named.has("pair")) {
    history.replaceState(null, "", location.pathname);
    await pairWith(named.get("pair"));
  }
  view.close?.();
  const [pane, job] = [named.get("pane"), named.get("job")];
  view = pane ? paneView(pane, draw) : job ? jobView(job, draw) : listView();
  isList = !(pane || job);
  main.replaceChildren();
  draw();
  scrollTo(0, 0);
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
  });
}

const back = part("back", 0, () => h("a", { class: "back", href: "#" }, "‹ All agents"));

addEventListener("hashchange", () => open().then(() => main.focus({ preventScroll: true })));
await open();
follow(draw);
