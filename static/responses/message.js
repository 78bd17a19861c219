// Text to read, such as a cue. With none, it still keeps a trial from starting by itself.

import { holdFor } from "../runtime/frames.js";
import { word } from "../runtime/words.js";
import { el } from "../screens/dom.js";

export default class Message {
  isAnswered = false;

  constructor({ text, intro, duration_ms }, { isAlone, flags }) {
    if (duration_ms) this.play = async (onset) => flags.noteGap(await holdFor(duration_ms, onset));
    const words = text || intro || word("message_ready");
    this.title = isAlone ? el("h1", { class: "cue" }, words) : el("p", {}, words);
    this.title.classList.toggle("long", this.title.textContent.length > 40);
    const above = text && intro && el("p", { class: "quiet" }, intro);
    this.content = el("div", isAlone ? { id: "cue" } : {}, above, this.title);
  }
}
