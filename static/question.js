// The question, its slider and its countdown.

import { frameMs, framesUntil, nextFrame, onsetOf, roundMs } from "./frames.js";
import { hearKeys } from "./keys.js";
import { actions, button, draw, el, screen } from "./screen.js";
import { Slider } from "./slider.js";

const KEYS_HINT = "Type a number or use the arrow keys, then press Enter";
const LAST_SHARE = 0.25;
const LONG_CHARACTERS = 300;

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
    this.#text.classList.toggle("long", trial.question.length > LONG_CHARACTERS);
    this.#slider = new Slider({
      low: study.scale_low,
      high: study.scale_high,
      labelledBy: "question",
      onChange: () => this.#changed(),
    });
    this.#slider.control.toggleAttribute("data-focus");
    this.#submit.setAttribute("aria-disabled", true);
    const keys = el("p", { class: "keys" }, KEYS_HINT);
    this.#section = screen(
      "question",
      "trial timed",
      trial.deadline_ms && this.#countdown,
      this.#text,
      el(
        "div",
        { class: "controls" },
        this.#slider.element,
        actions(this.#submit),
        this.#hint,
        keys,
      ),
    );
    this.#submit.addEventListener("click", (event) => this.#submitted(event));
  }

  /** Paint the question in the frame now being made, and return its onset. */
  appear(spentMs) {
    this.#countDown(spentMs);
    draw(this.#section);
    hearKeys(this.#section, (key, event) => {
      if (key === "Enter") this.#submitted(event);
      else this.#slider.key(key, event);
    });
    return onsetOf(this.#text);
  }

  /** The response's fields. `spentMs` is time that was used before a reload. */
  async outcome(onset, spentMs, doubts) {
    this.#mentionScrolling();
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

  #mentionScrolling() {
    const [text, slider] = [this.#text, this.#slider.element].map((e) => e.getBoundingClientRect());
    if (text.bottom > slider.top + 1) this.#hint.textContent = "Scroll to read the whole question.";
  }

  #changed() {
    if (this.#slider.value === null) this.#submit.setAttribute("aria-disabled", true);
    else this.#submit.removeAttribute("aria-disabled");
    this.#hint.textContent = this.#slider.remark;
  }

  #submitted({ timeStamp }) {
    const { value, input, remark } = this.#slider;
    if (value === null) this.#hint.textContent = remark || "Choose a point on the line first.";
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
