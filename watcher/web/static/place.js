// The place in the list, kept while another view is open and over a reload. It is a card, since cards come and go.

import { keyOf } from "./dom.js";

const PLACE_KEY = "panewatch-place";

history.scrollRestoration = "manual";

export function keepPlace(list) {
  if (!list.firstChild) return;
  const places = [...list.children].map((element) => [keyOf(element), element.getBoundingClientRect().top]);
  const inView = places.filter(([, top]) => top >= 0 && top < innerHeight);
  sessionStorage.setItem(PLACE_KEY, JSON.stringify({ y: scrollY, cards: scrollY > 0 ? inView : [] }));
}

/** Returns what to call after each drawing. It acts once, when the list is first there. */
export function placeRestorer(list) {
  let place = JSON.parse(sessionStorage.getItem(PLACE_KEY));
  return () => {
    if (!place || !list.firstChild) return;
    const elements = new Map([...list.children].map((element) => [keyOf(element), element]));
    const [key, top] = place.cards.find(([key]) => elements.has(key)) ?? [];
    if (key) scrollBy(0, elements.get(key).getBoundingClientRect().top - top);
    else scrollTo(0, place.y);
    place = null;
  };
}
