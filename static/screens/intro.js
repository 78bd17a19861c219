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

/** Whether the visitor says that the run begun in this browser is theirs. */
export async function askIfReturning() {
  const [fresh, same] = [
    button(word("returning_new")),
    button(word("returning_same"), "secondary"),
  ];
  const text = word("returning_text");
  await show(message("returning", "info", word("returning_title"), text, actions(fresh, same)));
  return (await clicked(fresh, same)).target === same;
}

/** What `onAgree` returns. Until it does, the participant may change their mind either way. */
export async function askConsent(study, exit, { onAgree, onDecline }) {
  showPlace(word("place_consent"), 0);
  for (;;) {
    const [agree, decline] = [button(word("agree")), button(word("decline"), "secondary")];
    const parts = [
      heading(word("consent_title")),
      ...prose(study.consent),
      actions(agree, decline),
    ];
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
    const back = button(word("declined_back"), "link");
    const text = word("declined_text");
    await show(
      message("declined", "info", word("declined_title"), text, unpaidParts(exit, study), back),
    );
    await clicked(back);
  }
}

export async function showInstructions(
  { instructions },
  title = word("instructions_title"),
  share = 0,
) {
  showPlace(word("place_instructions"), share);
  const next = button(word("continue"));
  const parts = [heading(title), ...prose(instructions), actions(next)];
  await show(screen("instructions", "reading", parts));
  await clicked(next);
}

/** The index of the option chosen for each question. The instructions stay within reach. */
export async function askCheck(study, attemptsUsed) {
  showPlace(word("place_instructions"), 0);
  const groups = study.check.map(optionGroup);
  const submit = button(word("continue"));
  const hint = el("p", { class: "hint", role: "status" });
  const title = heading(word("check_title"));
  title.setAttribute("aria-describedby", "attempts");
  const again = el("summary", {}, word("check_again"));
  const details = el("details", {}, again, prose(study.instructions));
  const note = attemptsNote(attemptsUsed, study.check_attempts);
  await show(screen("check", "reading", title, note, details, groups, actions(submit), hint));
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

export function announcePractice(count, isFirst) {
  const text = word("practice_text");
  const title = isFirst ? word("practice_first", { count }) : word("practice_later", { count });
  return announce("practice", "info", title, [text], word("practice_start"));
}

export function announceTrials(count, feedback) {
  const lines = [...feedback, count ? word("ready_rounds", { count }) : word("ready_text")];
  return announce("ready", "done", word("ready_title"), lines, word("start"));
}

/** `lines` is null if the server could not be asked. */
export function announceFeedback(said, lines) {
  const text = [said, ...(lines ?? [word("feedback_unreachable")])].filter(Boolean);
  return announce("feedback", "info", word("feedback_title"), text, word("continue"));
}

export function announceSkip() {
  const text = word("skipped_text");
  return announce("skipped", "info", word("skipped_title"), [text], word("continue"));
}

async function announce(name, emblem, title, lines, label) {
  const start = button(label);
  await show(message(name, emblem, title, lines, actions(start)));
  await clicked(start);
}
