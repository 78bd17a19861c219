// A number, typed in the digits of any script.

import { isAmbiguous, readNumber, writeNumber } from "../runtime/numbers.js";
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
    const number = this.#inRange(this.#question.decimals);
    return Number(number.toFixed(this.#question.decimals)) === number ? number : null;
  }

  get remark() {
    const { draft: typed, value } = this;
    if (value === null) return typed && this.#complaint(typed);
    const read = value % 1 ? writeNumber(value) : String(value);
    const isNews = isAmbiguous(this.#bare) && read !== this.#bare;
    return isNews ? word("counts_as", { typed, value: read }) : "";
  }

  #complaint(typed) {
    const { min, max, decimals } = this.#question;
    if (decimals && this.#inRange(Infinity)) return word("most_decimals", { count: decimals });
    const said = { typed, min, max };
    if (min === undefined && max === undefined) {
      return decimals ? word("not_number", said) : word("not_whole", said);
    }
    if (max === undefined) {
      return decimals ? word("not_number_from", said) : word("not_whole_from", said);
    }
    if (min === undefined) {
      return decimals ? word("not_number_up_to", said) : word("not_whole_up_to", said);
    }
    return decimals ? word("not_number_between", said) : word("not_whole_between", said);
  }

  /** What was typed, less the unit if that was typed before or after it. */
  get #bare() {
    const { unit = "" } = this.#question;
    const parts = /^[^\p{N}.,+-]+$/u.test(unit) ? this.draft.split(unit).filter(Boolean) : [];
    return parts.length === 1 ? parts[0].trim() : this.draft;
  }

  #inRange(decimals) {
    const { min = -LARGEST, max = LARGEST } = this.#question;
    const number = readNumber(this.#bare, decimals);
    return number >= min && number <= max ? number : Number.NaN;
  }
}
