// The screens after the trials: saving, and each way that a run can end.

import { actions, button, el, message, prose } from "./dom.js";
import { money } from "./status.js";

export const KEPT = "You keep what you earned.";

export function savingScreen() {
  const text = "Please leave this page open. Your earnings appear once every answer is stored.";
  return message("saving", "busy", "Saving your answers", text);
}

/** The last screen of a run that is finished, failed or withdrawn. `last` goes at its foot. */
export function endScreen({ stage, receipt, exit, debrief }, study, last) {
  const parts = receipt
    ? [earnings(receipt, study.currency), exit.code && codeBox(exit.code), wayBack(exit)]
    : unpaidParts(exit, study);
  const contact = el("p", { class: "quiet" }, `If you have a question, contact ${study.contact}.`);
  if (stage === "failed") {
    const text = "Your answers did not match the instructions. Thank you for your time.";
    return message("failed", "info", "The study ends here", text, parts, contact, last);
  }
  if (stage === "withdrawn") {
    const text = ["Your answers have been deleted. Thank you for your time.", receipt && KEPT];
    return message("withdrawn", "info", "You have withdrawn", text, parts, contact, last);
  }
  const about = el("div", { class: "debrief" }, el("h2", {}, "About this study"), prose(debrief));
  const text = `Your answers are saved.${exit.url || exit.code ? "" : " You may close this page."}`;
  return message("debrief", "done", "All done", text, parts, about, last);
}

/** For someone who did not finish. A recruiter's code for that is in the link, and earns nothing. */
export function unpaidParts(exit, study) {
  return [study.if_unfinished, wayBack(exit)];
}

function earnings({ base_cents, bonus_cents, total_cents }, currency) {
  const rows = { "Base pay": base_cents, Bonus: bonus_cents, Total: total_cents };
  const lines = Object.entries(rows).map(([name, cents]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, money(cents, currency))),
  );
  return total_cents > 0 && el("dl", { class: "earnings" }, lines);
}

function codeBox(code) {
  const text = el("code", {}, code);
  const copy = button("Copy", "secondary");
  copy.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code);
      copy.textContent = "Copied";
    } catch {
      // Frames and plain HTTP have no clipboard.
      getSelection().selectAllChildren(text);
      copy.textContent = "Selected";
    }
  });
  const label = el("span", { class: "quiet" }, "Your completion code");
  return el("div", { class: "code" }, el("p", {}, label, text), copy);
}

/** The link or form that leads back to the recruiter, if there is one. */
function wayBack({ url, form, recruiter }) {
  if (!url) return null;
  const label = recruiter ? `Return to ${recruiter}` : "Continue";
  if (!form) return actions(el("a", { class: "primary", href: url }, label));
  const fields = Object.entries(form).map(([name, value]) =>
    el("input", { type: "hidden", name, value }),
  );
  const submit = el("button", { type: "submit", class: "primary" }, label);
  return el("form", { class: "actions", method: "post", action: url }, fields, submit);
}
