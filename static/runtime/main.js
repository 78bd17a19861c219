// The page's entry: find out who this is, start their session, and explain any stop.

import { halt } from "../screens/dom.js";
import { stoppedScreen, tooOld, wrongDevice } from "../screens/ending.js";
import { askConsent, choose, returningScreen } from "../screens/intro.js";
import { showKind } from "../screens/status.js";
import { stopOfferingWithdrawal } from "../screens/withdrawal.js";
import { Refusal, request } from "./api.js";
import { guardInput } from "./input-guard.js";
import { sendLeftovers } from "./outbox.js";
import { loadMedia, loadMissingTypes, loadTypes } from "./responses.js";
import { Session } from "./session.js";
import { Visit } from "./visit.js";
import { boot, useLanguageOf } from "./words.js";

const TABLET_PX = 600;

const tab = crypto.getRandomValues(new Uint32Array(4)).join("-").slice(0, 40);
const visit = new Visit(boot, sendLeftovers());

async function main() {
  if (!window.HTMLDialogElement) throw new Refusal(tooOld());
  await Promise.all([loadTypes(boot.study.types), loadMedia(boot.study)]);
  const run = (await resume()) ?? (await enrol());
  const study = run.study ?? boot.study;
  useLanguageOf(study);
  if (!run.exit) requireDevice(study);
  await Promise.all([loadMissingTypes(study.types), loadMedia(study)]);
  await new Session(run, study, { visit, onError: stop }).start();
}

async function resume() {
  const { ticket, declined, isSamePerson } = visit;
  if (!ticket) return null;
  try {
    if (declined) return await retract(ticket, declined);
    // Back may bring a copy of the page from before consent, so `enrolled` is not enough.
    if (!isSamePerson && !(boot.anonymous ? await isTheirs() : boot.enrolled)) return null;
    const run = await request("resume", { ticket, tab, ...visit.proofs });
    if (!isSamePerson) visit.begin(ticket);
    return run;
  } catch (error) {
    const isNew = error.code === "not_enrolled" || (boot.anonymous && error.code === "bad_token");
    if (isNew) return null;
    throw error;
  }
}

async function isTheirs() {
  return boot.kind === "person" && (await choose(returningScreen())) === 1;
}

async function enrol() {
  if (boot.refusal) throw new Refusal(boot.refusal);
  requireDevice(boot.study);
  const { ticket } = boot;
  // Each choice waits for the last to settle, so that they reach the server in order.
  let sending = null;
  const queue = (step) => {
    sending = Promise.allSettled([sending]).then(step);
    return sending;
  };
  return askConsent(boot.study, boot.declined, {
    onAgree(isWanted) {
      visit.begin(ticket);
      return queue(() => request("consent", { ticket, tab, ...visit.proofs }, isWanted));
    },
    onDecline() {
      if (!sending) return;
      visit.declined = tab;
      queue(() => retract(ticket, tab)).catch(stop);
    },
  });
}

/** A tablet may give its name as a computer's, so go by the pointer and the screen. */
function requireDevice(study) {
  const handheld = Math.min(screen.width, screen.height) < TABLET_PX ? "mobile" : "tablet";
  const kind = matchMedia("(pointer: coarse)").matches ? handheld : "desktop";
  const { devices } = study;
  if (devices.length > 0 && !devices.includes(kind)) throw new Refusal(wrongDevice(study));
}

async function retract(ticket, consenter) {
  await request("decline", { ticket, tab: consenter });
  if (visit.declined) visit.forget();
}

function stop(error) {
  const expected = error instanceof Refusal;
  if (!expected) console.error(error);
  stopOfferingWithdrawal();
  halt(stoppedScreen(expected ? error : {}, boot.study));
}

// A page brought back by the Back button was frozen mid-step: treat it as any other reload.
window.addEventListener("pageshow", (event) => event.persisted && location.reload());
guardInput();
showKind(boot.kind);
main().catch(stop);
