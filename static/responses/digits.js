// Digits to keep in mind, one by one. Its value is how long each was on the screen.

import { holdFor, nextFrame, roundMs } from "../runtime/frames.js";
import { word } from "../runtime/words.js";
import { el, heading } from "../screens/dom.js";

export default class Digits {
  isAnswered = false;
  #digit = el("p", { class: "digit", id: "digit", "aria-live": "assertive" });
  #onsets = [];

  constructor({ text, shown, digit_ms }, { flags }) {
    const dots = shown.map(() => el("span"));
    const usual = shown.length === 1 ? word("digit_title") : word("digits_title");
    this.title = heading(text || usual);
    // A live region is silent about what it holds as it appears: the first digit.
    this.title.setAttribute("aria-describedby", "digit");
    const row = el("div", { class: "dots", "aria-hidden": true }, dots);
    this.content = [this.title, this.#digit, row];
    const display = (index) => {
      this.#digit.textContent = shown[index];
      dots[index].className = "shown";
    };
    display(0);
    this.play = async (onset) => {
      for (const [index, digit] of shown.entries()) {
        if (index > 0) display(index);
        this.#onsets.push(index > 0 ? await nextFrame() : onset);
        flags.noteGap(await holdFor(digit_ms, this.#onsets[index]));
        flags.noteText(this.#digit, String(digit));
      }
    };
  }

  stop(time) {
    this.value = this.#onsets.map((onset, n) => roundMs((this.#onsets[n + 1] ?? time) - onset));
  }
}
