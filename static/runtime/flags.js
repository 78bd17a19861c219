// Watches one trial for anything that may harm its data, and adds to its response the
// quality flags, and how often each kind of input occurred. Which key, or where, is never noted.

const STALL_MS = 150;
const CLOCK_JUMP_MS = 1000;
const INPUTS = ["pointerdown", "keydown", "click", "input"];

export class Flags {
  #response;
  #list;
  #isInKey = false;
  #clockOffsetMs = clockOffsetMs();
  #noteVisibility = () => document.hidden && this.add("hidden");

  #count = ({ type, isTrusted, repeat, inputType }) => {
    const { activity } = this.#response;
    // A response type may act on a real key with a click of its own.
    if (!isTrusted) activity.untrusted_events += !this.#isInKey;
    else if (type === "pointerdown") activity.pointer_presses += 1;
    else if (/Paste|Drop/.test(inputType)) activity.pastes += 1;
    else if (type === "keydown") {
      activity.key_presses += !repeat;
      this.#isInKey = true;
      setTimeout(() => (this.#isInKey = false));
    }
  };

  constructor(response) {
    this.#response = response;
    this.#list = response.flags;
    response.activity ??= { pointer_presses: 0, key_presses: 0, pastes: 0, untrusted_events: 0 };
    response.activity.automated_browser ||= navigator.webdriver === true;
    for (const type of INPUTS) window.addEventListener(type, this.#count, true);
    document.addEventListener("visibilitychange", this.#noteVisibility);
  }

  add(flag) {
    if (!this.#list.includes(flag)) this.#list.push(flag);
  }

  noteGap(longestGapMs) {
    if (longestGapMs > STALL_MS && !this.#list.includes("hidden")) this.add("stalled");
  }

  /** Translators and other extensions rewrite the page in spite of its markup. */
  noteText(element, expected) {
    if (element.textContent !== expected) this.add("altered_text");
  }

  noteOnset({ method }) {
    const before = this.#response.onset_method ?? method;
    this.#response.onset_method = before === method ? method : "mixed";
  }

  close() {
    for (const type of INPUTS) window.removeEventListener(type, this.#count, true);
    document.removeEventListener("visibilitychange", this.#noteVisibility);
    if (Math.abs(clockOffsetMs() - this.#clockOffsetMs) > CLOCK_JUMP_MS) this.add("clock_changed");
  }
}

function clockOffsetMs() {
  return Date.now() - performance.now();
}
