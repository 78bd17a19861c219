// The screens before the trials: consent, instructions, the check and the practice's frame.

import {
  actions,
  button,
  clicked,
  el,
  heading,
  markBusy,
  message,
  prose,
  screen,
  show,
} from "./dom.js";
import { unpaidParts } from "./ending.js";
import { showPlace } from "./status.js";

/** Whether the visitor says that the run begun in this browser is theirs. */
export async function askIfReturning() {
  const [fresh, same] = [button("Start as a new participant"), button("That was me", "secondary")];
  const text = "Someone has already begun this study in this browser.";
  await show(message("returning", "info", "Are you new here?", text, actions(fresh, same)));
  return (await clicked(fresh, same)).target === same;
}

/** What `onAgree` returns. Until it does, the participant may change their mind either way. */
export async function askConsent(study, exit, { onAgree, onDecline }) {
  showPlace("Consent", 0);
  for (;;) {
    const [agree, decline] = [button("I agree"), button("I do not agree", "secondary")];
    const parts = [heading("Before you begin"), ...prose(study.consent), actions(agree, decline)];
    await show(screen("consent", "reading", parts));
    let isWanted = true;
    const agreed = clicked(agree).then(() => {
      markBusy(agree);
      return onAgree(() => isWanted);
    });
    const run = await Promise.race([agreed, clicked(decline).then(() => null)]);
    if (run) return run;
    isWanted = false;
    onDecline();
    const back = button("Back to the consent form", "link");
    const text = "Nothing about you has been stored. Thank you for your time.";
    await show(
      message("declined", "info", "You will not take part", text, unpaidParts(exit, study), back),
    );
    await clicked(back);
  }
}

export async function showInstructions({ instructions }, title = "How it works", share = 0) {
  showPlace("Instructions", share);
  const next = button("Continue");
  const parts = [heading(title), ...prose(instructions), actions(next)];
  await show(screen("instructions", "reading", parts));
  await clicked(next);
}

/** The index of the option chosen for each question. The instructions stay within reach. */
export async function askCheck(study, attemptsUsed) {
  showPlace("Instructions", 0);
  const groups = study.check.map(optionGroup);
  const submit = button("Continue");
  const hint = el("p", { class: "hint", role: "status" });
  const title = heading("A quick check");
  title.setAttribute("aria-describedby", "attempts");
  const again = el("summary", {}, "Read the instructions again");
  const details = el("details", {}, again, prose(study.instructions));
  const note = attemptsNote(attemptsUsed, study.check_attempts);
  await show(screen("check", "reading", title, note, details, groups, actions(submit), hint));
  for (;;) {
    await clicked(submit);
    const open = groups.find((group) => !group.querySelector(":checked"));
    if (!open) break;
    hint.textContent = "Please answer every question.";
    open.querySelector("input").focus();
  }
  markBusy(submit);
  return groups.map((group) => Number(group.querySelector(":checked").value));
}

function attemptsNote(used, allowed) {
  const left = allowed - used;
  const attempts = `${left} attempt${left === 1 ? "" : "s"}`;
  return used === 0
    ? el("p", { id: "attempts", class: "quiet" }, `You have ${attempts} to get these right.`)
    : el("p", { id: "attempts", class: "warning" }, `Not quite. You have ${attempts} left.`);
}

function optionGroup({ question, options }, number) {
  const labels = options.map((option, value) => {
    const radio = el("input", { type: "radio", name: `check-${number}`, value });
    return el("label", { class: "option" }, radio, option);
  });
  return el("fieldset", {}, el("legend", {}, question), labels);
}

export function announcePractice(count, isFirst) {
  const text = "It works just like the real rounds, but does not count.";
  const rounds = count === 1 ? "a practice round" : `${count} practice rounds`;
  return announce(
    "practice",
    "info",
    `${isFirst ? "First" : "Now"}, ${rounds}`,
    [text],
    "Start the practice",
  );
}

export function announceTrials(count, feedback) {
  const rounds = count === 1 ? "One round follows" : `${count} rounds follow`;
  const lines = [
    ...feedback,
    `${count ? `${rounds}. ` : ""}Please stay on this page until the end.`,
  ];
  return announce("ready", "done", "You are ready", lines, "Start");
}

export function announceSkip() {
  const text = "You left in the middle of this round, and it cannot be shown twice.";
  return announce("skipped", "info", "Welcome back", [text], "Continue");
}

async function announce(name, emblem, title, lines, label) {
  const start = button(label);
  await show(message(name, emblem, title, lines, actions(start)));
  await clicked(start);
}
