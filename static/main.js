// The page's entry: find out who this is, start their journey, and explain any stop.

import { Refusal, request } from "./api.js";
import { guardAgainstCarryover } from "./carryover.js";
import { askConsent } from "./intro.js";
import { Journal } from "./journal.js";
import { Journey } from "./journey.js";
import { actions, button, el, halt, message } from "./screen.js";
import { showKind } from "./status.js";
import { stopOfferingWithdrawal } from "./withdrawal.js";

const FINAL_REFUSALS = {
  took_part: "You have already taken part",
  full: "This study is full",
  gone: "You are no longer in this study",
};
const TITLES = {
  ...FINAL_REFUSALS,
  no_study: "There is no study here",
  paused: "This study is paused",
  stale_tab: "The study is open somewhere else",
};
const UNEXPECTED = "Your answers so far are kept. Reload the page to go on.";

const boot = JSON.parse(document.getElementById("boot").textContent);
const tab = crypto.getRandomValues(new Uint32Array(4)).join("-").slice(0, 40);
// A link without an ID gets a new ticket on every load, so this tab remembers its first.
const visit = new Journal(location.pathname + location.search, "sessionStorage");

async function main() {
  const run = (await resume()) ?? (await enrol());
  // On a shared computer, the next person to open the link starts afresh.
  const onEnd = () => visit.unshare();
  await new Journey(run, run.study ?? boot.study, { onEnd, onError: stop }).travel();
}

async function resume() {
  // The Back button may bring a copy of the page from before consent, so `enrolled` is not enough.
  if (!boot.enrolled && !visit.entries.ticket) return null;
  const ticket = boot.anonymous ? visit.entries.ticket : boot.ticket;
  try {
    return await request("resume", { ticket, tab });
  } catch (error) {
    const isNew = error.code === "not_enrolled" || (boot.anonymous && error.code === "bad_token");
    if (isNew) return null;
    throw error;
  }
}

async function enrol() {
  if (boot.refusal) throw new Refusal(boot.refusal);
  await askConsent(boot.study, boot.declined);
  visit.write({ ticket: boot.ticket });
  return request("consent", { ticket: boot.ticket, tab });
}

function stop(error) {
  const expected = error instanceof Refusal;
  if (!expected) console.error(error);
  const again = button(error.code === "stale_tab" ? "Continue here instead" : "Reload");
  again.onclick = () => location.reload();
  stopOfferingWithdrawal();
  halt(
    message(
      "stopped",
      "info",
      TITLES[error.code] ?? "The study was interrupted",
      expected ? error.message : UNEXPECTED,
      !(error.code in FINAL_REFUSALS) && actions(again),
      el("p", { class: "quiet" }, `If you have a question, contact ${boot.study.contact}.`),
    ),
  );
}

// A page brought back by the Back button was frozen mid-step: treat it as any other reload.
window.addEventListener("pageshow", (event) => event.persisted && location.reload());
guardAgainstCarryover();
showKind(boot.kind);
main().catch(stop);
