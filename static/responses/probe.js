// Whether a digit was among those shown. Neither answer has the focus, or a head start.

import { word } from "../runtime/words.js";
import { actions, button, el, heading } from "../screens/dom.js";

export default class Probe {
  value = null;
  hints = { keys: word("probe_keys") };

  constructor({ text, shown, of }, { find, submit }) {
    const digits = find(of).shown;
    const give = (value, event) => {
      this.value = value;
      submit(event);
    };
    const [yes, no] = [button(word("yes"), "choice"), button(word("no"), "choice")];
    yes.onclick = no.onclick = (event) => give(event.target === yes, event);
    this.key = (key, event) => /^[yn]$/.test(key) && give(key === "y", event);
    this.feedback = (said) =>
      said === digits.includes(shown) ? word("probe_right") : word("probe_wrong");
    const usual = digits.length === 1 ? word("probe_title_single") : word("probe_title");
    this.title = heading(text || usual);
    this.title.setAttribute("aria-describedby", "probe");
    this.content = [this.title, el("p", { class: "digit", id: "probe" }, shown), actions(yes, no)];
  }
}
