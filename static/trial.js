// One trial: cue, digits, question, probe.
//
// Its progress is recorded as it goes, so a reload continues where it stopped. The digits are not
// shown again, and the question keeps the clock that it started with.

import { askProbe, showDigits } from "./digits.js";
import { Doubts } from "./doubts.js";
import { holdFor, nextFrame, roundMs } from "./frames.js";
import { Question } from "./question.js";
import { actions, button, clicked, el, message, screen, show } from "./screen.js";

// Long enough to read, and to absorb an answer that comes just too late.
const TOO_LATE_MS = 1200;

export function newProgress(trial) {
  return { response: { trial: trial.trial }, begun: false, askedAt: null, answered: false };
}

/** Run what is left of the trial, calling `record` after each step, and return its response. */
export async function runTrial(trial, study, progress, record) {
  const { response } = progress;
  const doubts = new Doubts(response);
  if (!progress.answered) {
    Object.assign(response, await judge(trial, study, progress, record, doubts));
    progress.answered = true;
    record();
    if (response.timed_out) await sayTooLate();
  }
  if (trial.probe !== null) Object.assign(response, await askProbe(trial));
  doubts.close();
  return response;
}

/** The cue, the digits and the question. */
async function judge(trial, study, progress, record, doubts) {
  const { response } = progress;
  const question = new Question(trial, study);
  const isFirstLook = !progress.begun;
  if (isFirstLook) {
    record();
    response.cue_ms = await showCue(trial, study, doubts);
    response.digit_ms = [];
    progress.begun = true;
    record();
  }
  let lastDigitOnset = null;
  if (isFirstLook && trial.digits.length > 0) {
    lastDigitOnset = await showDigits(trial, response.digit_ms, doubts);
  } else {
    await nextFrame();
  }

  // Only the calendar clock spans a reload. If it was set back, the time used is unknown.
  const spentMs = progress.askedAt === null ? 0 : Date.now() - progress.askedAt;
  if (spentMs < 0) return { clock_changed: true };
  if (trial.deadline_ms && spentMs > trial.deadline_ms) return { timed_out: true };

  const onset = await question.appear(spentMs);
  if (lastDigitOnset !== null) response.digit_ms.push(roundMs(onset.frame - lastDigitOnset));
  progress.askedAt ??= Date.now() - (performance.now() - onset.ms);
  record();
  return question.outcome(onset, spentMs, doubts);
}

/** Wait for Next, and return how long that took. A study without a cue still waits here. */
async function showCue({ cue }, { cue_intro }, doubts) {
  const text = cue || cue_intro || "Ready?";
  const title = el("h1", { class: text.length > 40 ? "cue long" : "cue" }, text);
  const intro = cue && cue_intro && el("p", { class: "quiet" }, cue_intro);
  const next = button("Next");
  next.toggleAttribute("data-focus");
  next.setAttribute("aria-describedby", "cue");
  const click = clicked(next);
  await show(screen("cue", "trial centred", el("div", { id: "cue" }, intro, title), actions(next)));
  const onset = await nextFrame();
  const { timeStamp } = await click;
  doubts.noteText(title, text);
  return roundMs(timeStamp - onset);
}

async function sayTooLate() {
  const section = message("too-late", "late", "Time ran out", "That answer did not come in time.");
  section.classList.add("trial", "timed");
  await show(section);
  await holdFor(TOO_LATE_MS, await nextFrame());
}
