// One of several options, or any of them. None starts chosen.

import { word } from "../runtime/words.js";
import { el } from "../screens/dom.js";
import { moveFocus, optionGroup, rowAt } from "./shared/options.js";

export default class Choice {
  #rows;
  #question;
  #host;
  #typed = "";

  constructor(question, host) {
    const { multiple, layout, shortcuts } = question;
    const { rows, group } = optionGroup(question, multiple ? "checkbox" : "radio", host.changed);
    this.#rows = rows;
    this.#question = question;
    this.#host = host;
    for (const [place, { name, box, label }] of rows.entries()) {
      box.checked = [host.draft].flat().includes(name);
      if (shortcuts[place]) label.append(el("kbd", {}, shortcuts[place].toUpperCase()));
    }
    group.classList.toggle("row", layout === "row");
    group.classList.toggle("many", rows.length > 7 || rows.some(({ text }) => text.length > 12));
    group.classList.toggle("points", this.#areNumbers);
    // Numbers in a row run from left to right in every language, as on a slider.
    if (layout === "row" && this.#areNumbers) group.dir = "ltr";
    group.style.setProperty("--count", rows.length);
    this.control = group;
    this.content = [
      multiple && el("p", { class: "quiet how" }, word("choice_multiple")),
      group,
    ].filter(Boolean);
    this.hints = { missing: word("choice_missing") };
  }

  get value() {
    const chosen = this.#rows.filter(({ box }) => box.checked).map(({ name }) => name);
    return (this.#question.multiple && chosen.length > 0 ? chosen : chosen[0]) ?? null;
  }

  key(key, event) {
    const { shortcuts, multiple } = this.#question;
    moveFocus(this.#rows, key, event);
    const row = shortcuts.length > 0 ? this.#rows[shortcuts.indexOf(key)] : this.#typedRow(key);
    if (!row || event.repeat) return;
    row.box.focus({ preventScroll: true });
    row.box.click();
    if (shortcuts.length > 0 && !multiple) this.#host.submit(event);
  }

  get #areNumbers() {
    return this.#rows.every(({ text }) => /^-?\d+$/.test(text));
  }

  /** Options that are numbers are typed as they read, so that 1 then 0 is 10. Others go by place. */
  #typedRow(key) {
    if (!this.#areNumbers) return rowAt(this.#rows, key);
    if (this.#question.multiple || !/^[\d-]$/.test(key)) return undefined;
    const goesOn = this.#rows.some(({ text }) => text.startsWith(this.#typed + key));
    this.#typed = goesOn ? this.#typed + key : key;
    return this.#rows.find(({ text }) => text === this.#typed);
  }
}
