// A rating of one to `stars` stars.

import { el } from "../screens/dom.js";

export default class Stars {
  hints = { missing: "Choose a rating first." };

  constructor({ name, stars }, { draft, changed }) {
    this.radios = Array.from({ length: stars }, () => el("input", { type: "radio", name }));
    const options = this.radios.map((radio, index) => {
      radio.checked = index + 1 === draft;
      radio.onchange = changed;
      return el("label", { class: "option" }, radio, `${index + 1} ${"★".repeat(index + 1)}`);
    });
    this.content = this.control = el("fieldset", { tabindex: -1 }, options);
  }

  get value() {
    return this.radios.findIndex((radio) => radio.checked) + 1 || null;
  }

  key(key) {
    this.radios[key - 1]?.click();
  }
}
