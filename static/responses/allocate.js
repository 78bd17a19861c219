// A total shared among the options. An empty field is 0, and nothing counts until the sum is right.

import { readNumber } from "../runtime/numbers.js";
import { word } from "../runtime/words.js";
import { el, textField } from "../screens/dom.js";
import { isolated, shownOptions } from "./shared/options.js";

export default class Allocate {
  #rows;
  #total;
  #left = el("p", { class: "quiet how allocate-left", role: "status" });

  constructor(question, { draft = [], changed }) {
    const { total, unit } = question;
    const edited = () => {
      this.#showLeft();
      changed();
    };
    this.#total = total;
    this.#rows = shownOptions(question).map(({ name, text }, place) => {
      const field = textField(
        { inputmode: "numeric", dir: "ltr" },
        { draft: draft[place], changed: edited },
      );
      const parts = [
        el("span", {}, isolated(text)),
        field,
        unit && el("span", { class: "quiet" }, unit),
      ];
      return { name, field, label: el("label", { class: "option" }, parts) };
    });
    const labels = this.#rows.map(({ label }) => label);
    this.control = el("fieldset", { class: "options tall allocate-options", tabindex: -1 }, labels);
    this.content = [this.control, this.#left];
    this.hints = { missing: word("allocate_missing", { total }) };
    this.#showLeft();
  }

  get draft() {
    return this.#rows.map(({ field }) => field.value.trim());
  }

  get value() {
    const amounts = this.#amounts;
    if (this.#remainder !== 0 || amounts.includes(null)) return null;
    return Object.fromEntries(this.#rows.map(({ name }, place) => [name, amounts[place]]));
  }

  get remark() {
    const wrong = this.draft[this.#amounts.indexOf(null)];
    return wrong ? word("not_whole_between", { typed: wrong, min: 0, max: this.#total }) : "";
  }

  get isBegun() {
    return this.draft.some(Boolean);
  }

  /** Typing starts in the first field, which has no focus of its own so that no keyboard pops up. */
  key(key, event) {
    const place = this.#rows.findIndex(({ field }) => field === event.target);
    if (place < 0 && event.target === this.control && /^\d$/.test(key)) this.#rows[0].field.focus();
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step && place >= 0) this.#rows[place + step]?.field.focus();
  }

  get #amounts() {
    return this.draft.map((text) => {
      const amount = text ? readNumber(text) : 0;
      return Number.isInteger(amount) && amount >= 0 && amount <= this.#total ? amount : null;
    });
  }

  get #remainder() {
    return this.#amounts.reduce((left, amount) => left - amount, this.#total);
  }

  #showLeft() {
    const left = this.#remainder;
    this.#left.classList.toggle("excess", left < 0);
    const amount = Math.abs(left);
    this.#left.textContent =
      left < 0 ? word("allocate_over", { amount }) : word("allocate_left", { amount });
  }
}
