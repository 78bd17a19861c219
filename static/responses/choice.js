// One of several options, or any of them. None starts chosen.

import { word } from "../runtime/words.js";
import { el } from "../screens/dom.js";
import { moveFocus, optionGroup, rowAt } from "./shared/options.js";

// Three options of this length fit across a phone.
const MOST_CHARACTERS = 12;

export default class Choice {
  #rows;
  #question;
  #host;
  #typed = "";

  constructor(question, host) {
    const { multiple, layout, shortcuts, optional, low_label, high_label } = question;
    const { rows, group } = optionGroup(question, multiple ? "checkbox" : "radio", () =>
      this.#note(),
    );
    this.#rows = rows;
    this.#question = question;
    this.#host = host;
    for (const [place, { name, box, label }] of rows.entries()) {
      box.checked = [host.draft].flat().includes(name);
      // A radio button cannot otherwise be taken back, and an optional question must allow that.
      if (optional) box.addEventListener("click", () => name === this.value && this.#clear());
      if (shortcuts[place]) label.append(el("kbd", {}, shortcuts[place].toUpperCase()));
    }
    this.value = host.draft ?? null;
    group.classList.toggle("row", layout === "row");
    const isWordy = rows.some(({ label }) => label.textContent.length > MOST_CHARACTERS);
    group.classList.toggle("wordy", isWordy);
    group.classList.toggle("points", this.#areNumbers);
    // Numbers in a row run from left to right in every language, as on a slider.
    if (layout === "row" && this.#areNumbers) group.dir = "ltr";
    const ends = [low_label, high_label].map((end) => el("bdi", {}, end));
    this.control = group;
    this.content = [
      multiple && el("p", { class: "quiet how" }, word("choice_multiple")),
      group,
      low_label && el("div", { class: "choice-ends" }, ends),
    ].filter(Boolean);
    if (low_label) this.content.at(-1).dir = group.dir;
    this.hints = { missing: word("choice_missing") };
  }

  key(key, event) {
    const { shortcuts, multiple } = this.#question;
    moveFocus(this.#rows, key, event);
    if (key === "Backspace" || key === "Delete") this.#clear();
    const row = shortcuts.length > 0 ? this.#rows[shortcuts.indexOf(key)] : this.#typedRow(key);
    if (!row || event.repeat) return;
    row.box.focus();
    row.box.checked = !(multiple && row.box.checked);
    this.#note();
    if (shortcuts.length > 0 && !multiple) this.#host.submit(event);
  }

  #note() {
    const chosen = this.#rows.filter(({ box }) => box.checked).map(({ name }) => name);
    this.value = (this.#question.multiple && chosen.length > 0 ? chosen : chosen[0]) ?? null;
    this.#host.changed();
  }

  #clear() {
    for (const { box } of this.#rows) box.checked = false;
    this.#typed = "";
    this.#note();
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
