// Free text, on one line if it is short.

import { textField } from "../screens/dom.js";

const LONGEST_LINE = 200;

export default class FreeText {
  constructor({ name, max_length }, host) {
    const rows = max_length > LONGEST_LINE ? { rows: 4 } : {};
    this.content = this.control = textField({ name, maxlength: max_length, ...rows }, host);
  }

  get value() {
    return this.control.value.trim() ? this.control.value : null;
  }
}
