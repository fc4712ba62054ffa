// Making and patching elements. Text only ever becomes a text node.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** One of the server's sentences, with its `commands` set as code. */
export function sentence(text, attributes = {}) {
  const pieces = (text.charAt(0).toUpperCase() + text.slice(1)).split(/`([^`\n]+)`/);
  return h("p", attributes, pieces.map((piece, index) => (index % 2 ? h("code", {}, piece) : piece)));
}

export const linkTo = (kind, id) => `#${new URLSearchParams({ [kind]: id })}`;

/** An element that is built again only when `data` changes, so that focus, a selection and a draft stay. */
export const part = (key, data, build) => ({ key, stamp: JSON.stringify(data), build });

/** An element that stays, while the parts inside it change. */
export const box = (key, tag, attributes, parts) => ({ key, stamp: tag, build: () => h(tag), attributes, parts });

export const title = (text) => part(`title ${text}`, text, () => h("h2", {}, text));

/** A card's first line: its name, its state, and perhaps where it is. */
export function heading(name, state, place) {
  const label = state && h("span", { class: `state ${state}` }, state);
  return h("div", { class: "heading" }, name, label, place && h("p", { class: "place" }, place));
}

const MARKS = { pass: "✓", passed: "✓", fail: "✗", failed: "✗" };

/** An item of a checklist. */
export function marked(result, content) {
  const mark = h("span", { class: `mark ${result}`, role: "img", "aria-label": result }, MARKS[result] ?? "?");
  return h("li", {}, mark, content);
}

export const troublePart = ({ trouble }) =>
  trouble && part("trouble", trouble, () => sentence(trouble, { class: "caveat" }));

const made = new WeakMap();

export const keyOf = (element) => made.get(element)?.key;

export function patch(parent, parts) {
  const before = new Map([...parent.children].map((element) => [keyOf(element), element]));
  const wanted = parts.flat(Infinity).filter(Boolean).map((one) => elementFor(one, before.get(one.key)));
  const kept = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const element of wanted) {
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
  }
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
}

function elementFor({ key, stamp, build, attributes, parts }, old) {
  const element = old && made.get(old).stamp === stamp ? old : build();
  made.set(element, { key, stamp });
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  if (parts) patch(element, parts);
  return element;
}
