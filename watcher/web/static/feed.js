// The list of cards, kept up to date for as long as the page is in sight.

import { get, token } from "./api.js";

const SILENCE_MS = 5000; // The server answers within 2 s, even if nothing has changed.
const RETRY_MS = 500;
const NEVER = "";

export const feed = {
  cardList: null,
  /** "starting", "live", "lost" or "unpaired". */
  link: "starting",
  trouble: null,
  clockOffset: 0,
};

export const canAct = () => feed.link === "live" && feed.cardList.watched;
export const serverNow = () => Date.now() / 1000 + feed.clockOffset;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function follow(changed) {
  let digest = NEVER;
  for (;;) {
    if (document.hidden) {
      // What was on display may be hours old when the page is next seen.
      digest = NEVER;
      if (feed.link === "live") feed.link = "starting";
      changed();
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    digest = await refresh(digest);
    changed();
    if (digest === NEVER) await pause(RETRY_MS);
  }
}

let refusedToken;

async function refresh(after) {
  const used = token();
  if (used === null || used === refusedToken) {
    Object.assign(feed, { link: "unpaired", cardList: null });
    return NEVER;
  }
  try {
    const { digest, now, board: cardList } = await get("board", { after }, SILENCE_MS);
    Object.assign(feed, { link: "live", trouble: null, cardList: cardList ?? feed.cardList });
    feed.clockOffset = now - Date.now() / 1000;
    return digest;
  } catch (failure) {
    if (failure.status === 401) refusedToken = used;
    Object.assign(feed, failure.status === 401 ? { link: "unpaired", cardList: null } : { link: "lost" });
    feed.trouble = failure.message;
    return NEVER;
  }
}

/** The latest of one thing that a view reads again and again. */
export class Reading {
  value = null;
  trouble = null;
  #wanted = true;
  #open = true;
  #card;

  constructor(read, everyMs, changed) {
    this.#follow(read, everyMs, changed);
  }

  /** It is read again at once when its card is no longer as it was at the last call. */
  followCard(card) {
    const now = JSON.stringify(card ?? null);
    if (now !== (this.#card ?? now)) this.#wanted = true;
    this.#card = now;
  }

  close() {
    this.#open = false;
  }

  async #follow(read, everyMs, changed) {
    for (let readAt = 0; this.#open; await pause(100)) {
      if (feed.link !== "live" || document.hidden || !(this.#wanted || Date.now() - readAt >= everyMs)) continue;
      this.#wanted = false;
      try {
        [this.value, this.trouble] = [await read(), null];
      } catch (failure) {
        this.trouble = failure.message;
      }
      readAt = Date.now();
      changed();
    }
  }
}
