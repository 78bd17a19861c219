// A number, typed in the digits of any script.

import { readNumber, writeNumber } from "../runtime/numbers.js";
import { el, textField } from "../screens/dom.js";

const LARGEST = 1e15;

export default class NumberField {
  feedback = (value) => `In the practice you answered ${writeNumber(value)}.`;
  #question;

  constructor(question, host) {
    const { name, min = -1, decimals, unit } = question;
    this.#question = question;
    // A phone's number pad has no minus sign.
    const inputmode = min < 0 ? "text" : decimals ? "decimal" : "numeric";
    this.control = textField({ name, inputmode, dir: "ltr" }, host);
    this.content = el("div", { class: "number" }, this.control, unit && el("span", {}, unit));
  }

  get draft() {
    return this.control.value.trim();
  }

  get value() {
    const { min = -LARGEST, max = LARGEST, decimals, unit = "" } = this.#question;
    const number = readNumber(this.draft.replace(unit, ""));
    return number >= min && number <= max && Number(number.toFixed(decimals)) === number
      ? number
      : null;
  }

  get remark() {
    const { draft, value } = this;
    const { min, max, decimals } = this.#question;
    if (value !== null) {
      // Three digits after a mark can be read in two ways.
      const plain = writeNumber(value).replace(/\D(?=\d{3}\b)/g, (mark) => (value % 1 ? mark : ""));
      return /[.,]\d{3}$/.test(draft) && plain !== draft ? `“${draft}” counts as ${plain}.` : "";
    }
    if (!draft) return "";
    const [low, high] = [min, max].map((end) => end !== undefined && writeNumber(end));
    if (
      readNumber(draft) % 1 &&
      decimals &&
      !(readNumber(draft) < min || readNumber(draft) > max)
    ) {
      return `Use at most ${decimals} decimal places.`;
    }
    const kind = decimals ? "a number" : "a whole number";
    if (low && high) return `“${draft}” is not ${kind} from ${low} to ${high}.`;
    if (low) return `“${draft}” is not ${kind} of ${low} or more.`;
    return high ? `“${draft}” is not ${kind} of ${high} or less.` : `“${draft}” is not ${kind}.`;
  }
}
