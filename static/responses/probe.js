// Whether a digit was among those shown. Neither answer has the focus, or a head start.

import { actions, button, el, heading } from "../screens/dom.js";

export default class Probe {
  value = null;
  hints = { keys: "Or press Y or N" };

  constructor({ text, shown, of }, { find, submit }) {
    const digits = find(of).shown;
    const give = (value, event) => {
      this.value = value;
      submit(event);
    };
    const [yes, no] = [button("Yes", "choice"), button("No", "choice")];
    yes.onclick = no.onclick = (event) => give(event.target === yes, event);
    this.key = (key, event) => /^[yn]$/.test(key) && give(key === "y", event);
    this.feedback = (said) =>
      `Your answer about the digit was ${said === digits.includes(shown) ? "right" : "wrong"}.`;
    const which = digits.length === 1 ? "the digit" : "one of the digits";
    this.title = heading(text || `Was this ${which}?`);
    this.title.setAttribute("aria-describedby", "probe");
    this.content = [this.title, el("p", { class: "digit", id: "probe" }, shown), actions(yes, no)];
  }
}
