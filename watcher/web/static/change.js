// A change, as a list of files. Each opens to its diff.

import { get } from "./api.js";
import { steadily } from "./buttons.js";
import { h, part, sentence } from "./dom.js";
import { paged } from "./texts.js";

const LINE_STYLES = { "@": "hunk", "+": "added", "-": "removed" };
const SAID_IN_SUMMARY = /^(diff |index |--- |\+\+\+ |new file mode 100644)/;
const PAGE_FILES = 200;
const PAGE_LINES = 1000;
// In a change of a few files, the short ones are open from the start.
const FEW_FILES = 6;
const SHORT_LINES = 80;

/** `version` changes whenever the text of a file may have. */
export function changeParts({ source, files, caveat }, version) {
  const one = (file) => fileOf(file, source, files.length <= FEW_FILES);
  const list = () => paged(h("div", { class: "card files" }), files, PAGE_FILES, "files", one);
  return [
    caveat && part("change caveat", caveat, () => sentence(caveat, { class: "caveat" })),
    files.length > 0 && part("change", [source, files, version], list),
  ];
}

function fileOf({ path, old_path: oldPath, status, insertions, deletions, binary, cut }, source, isAmongFew) {
  const size = binary ? "binary" : `+${insertions} -${deletions}`;
  const facts = [status !== "changed" && status, size, cut && "cut"].filter(Boolean).join(", ");
  const name = status === "renamed" ? `${oldPath} → ${path}` : path;
  const summary = h("summary", {}, h("b", {}, name), " ", h("span", { class: "hint" }, facts));
  const element = h("details", {}, summary);
  const show = (content) => steadily(() => element.replaceChildren(summary, content));
  element.addEventListener("toggle", async () => {
    if (!element.open || element.querySelector(".diff")) return steadily(() => {});
    show(h("p", { class: "hint" }, "Loading…"));
    try {
      const { text } = await get("file", { ...source, path });
      show(diffOf(text, SAID_IN_SUMMARY));
    } catch (failure) {
      show(sentence(failure.message, { class: "caveat" }));
    }
  });
  element.open = isAmongFew && !binary && insertions + deletions <= SHORT_LINES;
  return element;
}

export function diffOf(text, unwantedHeader = null) {
  let inHeader = true;
  const styled = (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => {
    const beginsFile = line.startsWith("diff --git ");
    inHeader = beginsFile || (inHeader && !line.startsWith("@@"));
    return { line, style: beginsFile ? "file" : inHeader ? "meta" : (LINE_STYLES[line[0]] ?? "") };
  });
  const lines = styled.filter(({ line, style }) => !(["file", "meta"].includes(style) && unwantedHeader?.test(line)));
  const span = ({ line, style }) => h("span", { class: style }, line);
  return paged(h("pre", { class: "diff" }), lines, PAGE_LINES, "lines", span);
}
