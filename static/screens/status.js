// The lines above and below the screen: place in the study, bonus and connection.

const SIGNS = { USD: "$", GBP: "£", EUR: "€" };
const KINDS = { preview: "Preview, unpaid", bot: "Test run, unpaid" };
const UNREACHABLE =
  "We cannot reach the server, and are trying again. " +
  "Your answers are kept on this device, so please leave this page open.";

/** An amount as the study's own text writes it. */
export function money(cents, currency) {
  const amount = (cents / 100).toLocaleString("en-US", { minimumFractionDigits: 2 });
  return `${SIGNS[currency] ?? `${currency} `}${amount}`;
}

export function showKind(kind) {
  setText("kind", KINDS[kind] ?? "").hidden = !(kind in KINDS);
}

/** `share` is how much of the trials is done, from 0 to 1. */
export function showPlace(text, share) {
  setText("place", text);
  document.getElementById("progress").style.setProperty("--share", share);
}

export function showBonus(cents, currency) {
  setText("bonus", cents > 0 ? `Bonus: ${money(cents, currency)}` : "");
}

export function showConnection(reachable) {
  setText("connection", reachable ? "" : UNREACHABLE);
}

function setText(id, text) {
  const element = document.getElementById(id);
  // A screen reader announces every rewrite of a status, changed or not.
  if (element.textContent !== text) element.textContent = text;
  return element;
}
