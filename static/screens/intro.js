// The screens before the trials: consent, instructions, the check and the practice's frame.

import { word } from "../runtime/words.js";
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

/** Show a screen, and return the place of the button that is pressed. */
export async function choose(section) {
  const buttons = [...section.querySelectorAll("button")];
  await show(section);
  return buttons.indexOf((await clicked(...buttons)).target);
}

/** Its second button says that the run begun in this browser is the visitor's. */
export function returningScreen() {
  const choices = [button(word("returning_new")), button(word("returning_same"), "secondary")];
  const text = word("returning_text");
  return message("returning", "info", word("returning_title"), text, actions(...choices));
}

/** What `onAgree` returns. Until it does, the participant may change their mind either way. */
export async function askConsent(study, exit, { onAgree, onDecline }) {
  showPlace(word("place_consent"), 0);
  for (;;) {
    const section = consentScreen(study);
    const [agree, decline] = section.querySelectorAll("button");
    await show(section);
    let isWanted = true;
    const agreed = clicked(agree).then(() => {
      markBusy(agree);
      return onAgree(() => isWanted);
    });
    const run = await Promise.race([agreed, clicked(decline).then(() => null)]);
    if (run) return run;
    isWanted = false;
    onDecline();
    const declined = declinedScreen(exit, study);
    await show(declined);
    await clicked(declined.lastChild);
  }
}

export function consentScreen({ consent }) {
  const choices = actions(button(word("agree")), button(word("decline"), "secondary"));
  return screen("consent", "reading", [heading(word("consent_title")), ...prose(consent), choices]);
}

export function declinedScreen(exit, study) {
  const back = button(word("declined_back"), "link");
  const text = word("declined_text");
  return message("declined", "info", word("declined_title"), text, unpaidParts(exit, study), back);
}

export function showInstructions(owner, title, share = 0) {
  showPlace(word("place_instructions"), share);
  return choose(instructionsScreen(owner, title));
}

/** Those of a study or of a block. */
export function instructionsScreen({ instructions }, title) {
  const parts = [heading(title ?? word("instructions_title")), ...prose(instructions)];
  return screen("instructions", "reading", [...parts, actions(button(word("continue")))]);
}

/** The index of the option chosen for each question. */
export async function askCheck(study, attemptsUsed) {
  showPlace(word("place_instructions"), 0);
  const section = checkScreen(study, attemptsUsed);
  const groups = [...section.querySelectorAll("fieldset")];
  const [submit, hint] = section.querySelectorAll("button, .hint");
  await show(section);
  for (;;) {
    await clicked(submit);
    const open = groups.find((group) => !group.querySelector(":checked"));
    if (!open) break;
    hint.textContent = word("check_missing");
    open.querySelector("input").focus();
  }
  markBusy(submit);
  return groups.map((group) => Number(group.querySelector(":checked").value));
}

/** The instructions stay within reach. */
export function checkScreen(study, attemptsUsed) {
  const groups = study.check.map(optionGroup);
  const submit = button(word("continue"));
  const hint = el("p", { class: "hint", role: "status" });
  const title = heading(word("check_title"));
  title.setAttribute("aria-describedby", "attempts");
  const again = el("summary", {}, word("check_again"));
  const details = el("details", {}, again, prose(study.instructions));
  const note = attemptsNote(attemptsUsed, study.check_attempts);
  return screen("check", "reading", title, note, details, groups, actions(submit), hint);
}

function attemptsNote(used, allowed) {
  const count = allowed - used;
  return used === 0
    ? el("p", { id: "attempts", class: "quiet" }, word("attempts", { count }))
    : el("p", { id: "attempts", class: "warning" }, word("attempts_left", { count }));
}

function optionGroup({ question, options }, number) {
  const labels = options.map((option, value) => {
    const radio = el("input", { type: "radio", name: `check-${number}`, value });
    return el("label", { class: "option" }, radio, option);
  });
  return el("fieldset", {}, el("legend", {}, question), labels);
}

export function practiceScreen(count, isFirst) {
  const text = word("practice_text");
  const title = isFirst ? word("practice_first", { count }) : word("practice_later", { count });
  return announcement("practice", "info", title, [text], word("practice_start"));
}

export function readyScreen(count, feedback) {
  const lines = [...feedback, count ? word("ready_rounds", { count }) : word("ready_text")];
  return announcement("ready", "done", word("ready_title"), lines, word("start"));
}

/** `lines` is null if the server could not be asked. */
export function feedbackScreen(said, lines) {
  const text = [said, ...(lines ?? [word("feedback_unreachable")])].filter(Boolean);
  return announcement("feedback", "info", word("feedback_title"), text, word("continue"));
}

export function skippedScreen() {
  const text = word("skipped_text");
  return announcement("skipped", "info", word("skipped_title"), [text], word("continue"));
}

function announcement(name, emblem, title, lines, label) {
  return message(name, emblem, title, lines, actions(button(label)));
}
