// The three looks of a trial's screen: one question, a survey of several, or a type's own.

import { word } from "../runtime/words.js";
import { actions, button, el, heading, screen } from "./dom.js";

const LAST_SHARE = 0.25;
const LONG_CHARACTERS = 300;

/** `update` follows an edit, and `fieldFor` says which question a key is for. */
export function layOut(fields, { plays, isAnswered, hasDeadline, deadlineMs }, block, finishes) {
  const [first, second] = fields;
  let layout;
  if (!second && first.widget.title) layout = ownScreen(first, plays || isAnswered);
  else if (!second && block.has_items) layout = oneQuestion(first);
  else layout = survey(fields, block, finishes);
  const countDown = hasDeadline ? addCountdown(layout.section, deadlineMs) : () => {};
  return { update() {}, fieldFor: () => first, countDown, ...layout };
}

function ownScreen({ question, widget }, isTimed) {
  const { content, title, hints } = widget;
  const submit = isTimed ? null : button(word("next"));
  submit?.toggleAttribute("data-focus");
  submit?.setAttribute("aria-describedby", content.id);
  const foot = submit ? actions(submit) : keysHint(hints);
  const section = screen(question.name, "trial centred", content, foot);
  section.classList.toggle("timed", isTimed);
  return { section, title, submit };
}

function oneQuestion({ question, widget, hint, isBlocking }) {
  const title = el("h1", { id: "question" }, question.text);
  title.classList.toggle("long", title.textContent.length > LONG_CHARACTERS);
  widget.control.setAttribute("aria-labelledby", title.id);
  widget.control.toggleAttribute("data-focus");
  const [answer, submit] = [el("div", { class: "answer" }, widget.content), button(word("submit"))];
  const parts = [answer, actions(submit), hint, keysHint(widget.hints)];
  const controls = el("div", { class: "controls" }, parts);
  const update = () => {
    if (isBlocking()) submit.setAttribute("aria-disabled", true);
    else submit.removeAttribute("aria-disabled");
    hint.textContent = widget.remark ?? "";
  };
  const mentionScrolling = () => {
    const [text, below] = [title, answer].map((part) => part.getBoundingClientRect());
    if (text.bottom > below.top + 1) hint.textContent = word("scroll");
  };
  update();
  const section = screen("question", "trial timed question", title, controls);
  return { section, title, submit, update, mentionScrolling, isQuestion: true };
}

function survey(fields, block, finishes) {
  const isOptional = fields.every(({ question }) => question.optional);
  const rows = fields.map(({ question, widget, hint }, index) => {
    if (widget.title) return el("div", {}, widget.content);
    const { control } = widget;
    control.id = `control-${index}`;
    hint.id = `hint-${index}`;
    const mark = question.optional && !isOptional && ` ${word("optional")}`;
    const label = el("label", { id: `label-${index}`, for: control.id }, question.text, mark);
    control.setAttribute("aria-labelledby", label.id);
    control.setAttribute("aria-describedby", hint.id);
    return el("div", { class: "field" }, label, widget.content, hint);
  });
  const title = heading(block.title ?? word("survey_title"));
  const note = isOptional && el("p", { class: "quiet" }, word("all_optional"));
  const submit = button(
    block.has_items ? word("submit") : finishes ? word("finish") : word("continue"),
  );
  return {
    section: screen("survey", "reading", title, note, rows, actions(submit)),
    title,
    submit,
    // What is not yet an answer may be on its way to one, so a complaint waits for Submit.
    update({ widget, hint }) {
      hint.textContent = widget.value === null ? "" : (widget.remark ?? "");
    },
    fieldFor: (target) =>
      fields[fields.length > 1 ? rows.findIndex((row) => row.contains(target)) : 0],
  };
}

function keysHint(hints) {
  return hints?.keys && el("p", { class: "keys" }, hints.keys);
}

/** Returns the function that sets it to an elapsed time. */
function addCountdown(section, deadlineMs) {
  const label = el("span");
  const countdown = el("div", { class: "countdown", role: "timer" }, el("span"), label);
  section.prepend(countdown);
  section.classList.add("timed");
  let shown;
  return (elapsedMs) => {
    const seconds = Math.max(0, Math.ceil((deadlineMs - elapsedMs) / 1000));
    if (seconds === shown) return;
    shown = seconds;
    const share = Math.min(1, (1000 * seconds) / deadlineMs);
    label.textContent = word("seconds_left", { count: seconds });
    countdown.style.setProperty("--share", share);
    countdown.classList.toggle("ending", share <= LAST_SHARE);
  };
}
