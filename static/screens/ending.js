// The screens after the trials: saving, and each way that a run can end.

import { money, word } from "../runtime/words.js";
import { actions, button, el, message, prose } from "./dom.js";

export function savingScreen() {
  const text = word("saving_text");
  return message("saving", "busy", word("saving_title"), text);
}

/** The last screen of a run that is finished, failed or withdrawn. `last` goes at its foot. */
export function endScreen({ stage, receipt, exit, debrief }, study, last) {
  // Last, so that on a phone they do not push the code and the way back out of sight.
  const notes = receipt?.notes.map((note) => el("p", { class: "quiet" }, note));
  const parts = receipt
    ? [earnings(receipt), exit.code && codeBox(exit.code), wayBack(exit), ...notes]
    : unpaidParts(exit, study);
  const contact = el("p", { class: "quiet" }, word("contact", study));
  if (stage === "failed") {
    const text = word("failed_text");
    return message("failed", "info", word("failed_title"), text, parts, contact, last);
  }
  if (stage === "withdrawn") {
    const text = [word("withdrawn_text"), receipt && word("withdraw_paid")];
    return message("withdrawn", "info", word("withdrawn_title"), text, parts, contact, last);
  }
  const about = el(
    "div",
    { class: "debrief" },
    el("h2", {}, word("debrief_title")),
    prose(debrief),
  );
  const text = exit.url || exit.code ? word("done_text") : word("done_close");
  return message("debrief", "done", word("done_title"), text, parts, about, last);
}

/** For someone who did not finish. A recruiter's code for that is in the link, and earns nothing. */
export function unpaidParts(exit, study) {
  return [study.if_unfinished, wayBack(exit)];
}

function earnings({ base_cents, bonus_cents, total_cents }) {
  const rows = [
    [word("base_pay"), base_cents],
    [word("bonus"), bonus_cents],
    [word("total"), total_cents],
  ];
  const lines = rows.map(([name, cents]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, money(cents))),
  );
  return total_cents > 0 && el("dl", { class: "earnings" }, lines);
}

function codeBox(code) {
  const text = el("code", {}, el("bdi", {}, code));
  const copy = button(word("copy"), "secondary");
  copy.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code);
      copy.textContent = word("copied");
    } catch {
      // Frames and plain HTTP have no clipboard.
      getSelection().selectAllChildren(text);
      copy.textContent = word("selected");
    }
  });
  const label = el("span", { class: "quiet" }, word("code"));
  return el("div", { class: "code" }, el("p", {}, label, text), copy);
}

/** The link or form that leads back to the recruiter, if there is one. */
function wayBack({ url, form, recruiter }) {
  if (!url) return null;
  const label = recruiter ? word("return_to", { recruiter }) : word("continue");
  if (!form) return actions(el("a", { class: "primary", href: url }, label));
  const fields = Object.entries(form).map(([name, value]) =>
    el("input", { type: "hidden", name, value }),
  );
  const submit = el("button", { type: "submit", class: "primary" }, label);
  return el("form", { class: "actions", method: "post", action: url }, fields, submit);
}
