// The lines above and below the screen: place in the study, bonus and connection.

import { money, word } from "../runtime/words.js";

export function showKind(kind) {
  const text = { preview: word("preview"), bot: word("test_run") }[kind];
  setText("kind", text ?? "").hidden = !text;
}

/** `share` is how much of the trials is done, from 0 to 1. */
export function showPlace(text, share) {
  setText("place", text);
  document.getElementById("progress").style.setProperty("--share", share);
}

export function showBonus(cents) {
  setText("bonus", cents > 0 ? word("bonus_so_far", { amount: money(cents) }) : "");
}

export function showConnection(reachable) {
  setText("connection", reachable ? "" : word("unreachable"));
}

function setText(id, text) {
  const element = document.getElementById(id);
  // A screen reader announces every rewrite of a status, changed or not.
  if (element.textContent !== text) element.textContent = text;
  return element;
}
