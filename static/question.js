// The question, its slider and its countdown.

import { frameMs, framesUntil, nextFrame, onsetOf, roundMs } from "./frames.js";
import { actions, button, draw, el, screen } from "./screen.js";
import { Slider } from "./slider.js";

const KEYS_HINT = "Type a number or use the arrow keys, then press Enter";
const LAST_SHARE = 0.25;

export class Question {
  #trial;
  #deadlineMs;
  #slider;
  #text;
  #section;
  #submit = button("Submit");
  #hint = el("p", { class: "hint", role: "status" });
  #seconds = el("span");
  #countdown = el("div", { class: "countdown", role: "timer" }, el("span"), this.#seconds);
  /** The event that submitted the slider, and the slider's state at that moment. */
  #answer = null;

  /** Built ahead of its frame, so that showing it costs as little as can be. */
  constructor(trial, study) {
    this.#trial = trial;
    this.#deadlineMs = trial.deadline_ms ?? Number.POSITIVE_INFINITY;
    this.#text = el("h1", { id: "question" }, trial.question);
    this.#slider = new Slider({
      low: study.scale_low,
      high: study.scale_high,
      labelledBy: "question",
      onChange: () => this.#allowSubmit(),
    });
    this.#slider.control.toggleAttribute("data-focus");
    this.#submit.setAttribute("aria-disabled", true);
    this.#section = screen(
      "question",
      "trial timed",
      trial.deadline_ms && this.#countdown,
      this.#text,
      this.#slider.element,
      actions(this.#submit),
      this.#hint,
      el("p", { class: "keys" }, KEYS_HINT),
    );
    this.#submit.addEventListener("click", (event) => this.#submitted(event));
    this.#slider.control.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.#submitted(event);
    });
  }

  /** Paint the question in the frame now being made, and return its onset. */
  appear(spentMs) {
    this.#countDown(spentMs);
    draw(this.#section);
    return onsetOf(this.#text);
  }

  /** The response's fields. `spentMs` is time that was used before a reload. */
  async outcome(onset, spentMs, doubts) {
    const elapsedAt = (time) => time - onset.ms + spentMs;
    let overdue = false;
    const isOver = (time) => {
      // One more frame lets in an answer that was given in time but is still queued.
      if (this.#answer || overdue) return true;
      overdue = elapsedAt(time) > this.#deadlineMs;
      this.#countDown(elapsedAt(time));
      return false;
    };
    doubts.noteGap(await framesUntil(onset.ms, isOver));
    doubts.noteText(this.#text, this.#trial.question);
    const { value, input } = this.#answer ?? this.#slider;
    const rtMs = this.#answer && roundMs(elapsedAt(this.#answer.timeStamp));
    const result =
      rtMs !== null && rtMs <= this.#deadlineMs
        ? { judgment: value, rt_ms: rtMs }
        : { timed_out: true, slider_at_timeout: value };
    this.#section.classList.add("over");
    const shownMs = elapsedAt(await nextFrame());
    return { ...result, input, question_ms: roundMs(shownMs), frame_ms: roundMs(frameMs()) };
  }

  #allowSubmit() {
    this.#submit.removeAttribute("aria-disabled");
    this.#hint.textContent = "";
  }

  #submitted({ timeStamp }) {
    const { value, input } = this.#slider;
    if (value === null) this.#hint.textContent = "Choose a point on the line first.";
    else this.#answer ??= { value, input, timeStamp };
  }

  #countDown(elapsedMs) {
    if (!this.#trial.deadline_ms) return;
    const seconds = Math.max(0, Math.ceil((this.#deadlineMs - Math.max(0, elapsedMs)) / 1000));
    const text = `${seconds} s left`;
    if (this.#seconds.textContent === text) return;
    const share = Math.min(1, (1000 * seconds) / this.#deadlineMs);
    this.#seconds.textContent = text;
    this.#countdown.style.setProperty("--share", share);
    this.#countdown.classList.toggle("ending", share <= LAST_SHARE);
  }
}
