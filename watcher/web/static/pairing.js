// Getting a token: from a link that was opened, or one that is pasted, since a home screen may keep its own storage.

import { pair } from "./api.js";
import { h, part, sentence } from "./dom.js";
import { tell } from "./news.js";

export async function pairWith(code) {
  try {
    tell([`This device is paired as ${await pair(code)}.`], { passing: true });
  } catch (failure) {
    tell([failure.message]);
  }
}

export function pairingParts(wasRevoked) {
  return [part("pairing", wasRevoked, () => pairingForm(wasRevoked))];
}

function pairingForm(wasRevoked) {
  const verbatim = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  const field = h("input", { id: "link", required: "", ...verbatim });
  const form = h(
    "form",
    { class: "card" },
    h("h2", {}, wasRevoked ? "This device is no longer paired" : "Pair this device"),
    sentence("Run `panewatch pair` on the machine with the agents, and scan its QR code."),
    h("label", { for: "link", class: "hint" }, "Or paste its link here"),
    field,
    h("button", { class: "primary" }, "Pair"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    pairWith(field.value.trim().split("pair=").pop());
    field.value = "";
  });
  return form;
}
