// A ranking, made by selecting the options one after another. Selecting one again takes it back.

import { word } from "../runtime/words.js";
import { el } from "../screens/dom.js";
import { moveFocus, optionGroup, rowAt } from "./shared/options.js";

export default class Rank {
  #rows;

  constructor(question, { draft = [], changed }) {
    this.draft = draft;
    const { rows, group } = optionGroup(question, "checkbox", (name, isRanked) => {
      this.draft = isRanked ? [...this.draft, name] : this.draft.filter((other) => other !== name);
      this.#number();
      changed();
    });
    this.#rows = rows.map((row) => ({ ...row, badge: el("span", { class: "place" }) }));
    for (const { box, badge } of this.#rows) box.after(badge);
    this.#number();
    const how = word("rank_how");
    this.control = group;
    this.content = [el("p", { class: "quiet how" }, how), group];
  }

  get value() {
    return this.draft.length === this.#rows.length ? this.draft : null;
  }

  get isBegun() {
    return this.draft.length > 0;
  }

  get hints() {
    const count = this.#rows.length - this.draft.length;
    return { missing: this.isBegun ? word("rank_left", { count }) : word("rank_missing") };
  }

  key(key, event) {
    moveFocus(this.#rows, key, event);
    const row = key === "Backspace" ? this.#latest : rowAt(this.#rows, key);
    if (!event.repeat) row?.box.click();
  }

  get #latest() {
    return this.#rows.find(({ name }) => name === this.draft.at(-1));
  }

  #number() {
    for (const { name, box, badge } of this.#rows) {
      box.checked = this.draft.includes(name);
      badge.textContent = this.draft.indexOf(name) + 1 || "";
    }
  }
}
