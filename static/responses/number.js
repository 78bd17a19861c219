// A whole number, typed in the digits of any script.

import { latinDigits } from "../runtime/keys.js";
import { textField } from "../screens/dom.js";

export default class WholeNumber {
  feedback = (value) => `In the practice you answered ${value}.`;

  constructor({ name, min, max }, host) {
    Object.assign(this, { min, max });
    // A phone's number pad has no minus sign.
    const inputmode = min < 0 ? "text" : "numeric";
    this.content = this.control = textField({ name, inputmode }, host);
  }

  get draft() {
    return this.control.value.trim();
  }

  get value() {
    const text = latinDigits(this.draft);
    return /^-?\d+$/.test(text) && text >= this.min && text <= this.max ? Number(text) : null;
  }

  get remark() {
    const isWrong = this.draft && this.value === null;
    return isWrong ? `“${this.draft}” is not a whole number from ${this.min} to ${this.max}.` : "";
  }
}
