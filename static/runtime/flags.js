// Watches one trial for anything that may harm its data, and adds to its list of quality flags.

const STALL_MS = 150;
const CLOCK_JUMP_MS = 1000;

export class Flags {
  #list;
  #clockOffsetMs = clockOffsetMs();
  #noteVisibility = () => document.hidden && this.add("hidden");

  constructor(list) {
    this.#list = list;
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

  close() {
    document.removeEventListener("visibilitychange", this.#noteVisibility);
    if (Math.abs(clockOffsetMs() - this.#clockOffsetMs) > CLOCK_JUMP_MS) this.add("clock_changed");
  }
}

function clockOffsetMs() {
  return Date.now() - performance.now();
}
