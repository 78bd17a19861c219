// Watches one trial for anything that puts its data in doubt, and sets the flag on its response.

const STALL_MS = 150;
const CLOCK_JUMP_MS = 1000;

export class Doubts {
  #response;
  #clockOffsetMs = clockOffsetMs();

  constructor(response) {
    this.#response = response;
    document.addEventListener("visibilitychange", this.#noteVisibility);
  }

  #noteVisibility = () => {
    if (document.hidden) this.#response.hidden = true;
  };

  noteGap(longestGapMs) {
    if (longestGapMs > STALL_MS && !this.#response.hidden) this.#response.stalled = true;
  }

  /** Translators and other extensions rewrite the page in spite of its markup. */
  noteText(element, expected) {
    if (element.textContent !== expected) this.#response.altered_text = true;
  }

  close() {
    document.removeEventListener("visibilitychange", this.#noteVisibility);
    const jumpMs = Math.abs(clockOffsetMs() - this.#clockOffsetMs);
    if (jumpMs > CLOCK_JUMP_MS) this.#response.clock_changed = true;
  }
}

function clockOffsetMs() {
  return Date.now() - performance.now();
}
