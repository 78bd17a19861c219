// A number, typed in the digits of any script.

import { readNumber, writeNumber } from "../runtime/numbers.js";
import { word } from "../runtime/words.js";
import { el, textField } from "../screens/dom.js";

const LARGEST = 1e15;

export default class NumberField {
  feedback = (value) => word("practice_answer", { value });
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
      return /[.,]\d{3}$/.test(draft) && plain !== draft
        ? word("counts_as", { typed: draft, value: plain })
        : "";
    }
    if (!draft) return "";
    if (
      readNumber(draft) % 1 &&
      decimals &&
      !(readNumber(draft) < min || readNumber(draft) > max)
    ) {
      return word("most_decimals", { count: decimals });
    }
    const said = { typed: draft, min, max };
    if (min !== undefined && max !== undefined) {
      return decimals ? word("not_number_between", said) : word("not_whole_between", said);
    }
    if (min !== undefined)
      return decimals ? word("not_number_from", said) : word("not_whole_from", said);
    if (max !== undefined)
      return decimals ? word("not_number_up_to", said) : word("not_whole_up_to", said);
    return decimals ? word("not_number", said) : word("not_whole", said);
  }
}
