// A slider. It has no thumb and no value until touched, since a start value is an anchor.

import { writeNumber } from "../runtime/numbers.js";
import { nearest, textAfter, typedValue } from "../runtime/typing.js";
import { word } from "../runtime/words.js";
import { el } from "../screens/dom.js";

const STEPS = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
};
// A finger that moves less than this is tapping.
const TAP_PX = 10;

export default class Slider {
  value = null;
  input = null;
  hints = {
    keys: word("slider_keys"),
    missing: word("slider_missing"),
    late: word("slider_late"),
  };
  feedback = (value) => word("practice_answer", { value });
  #typed = "";
  #scale;
  #middle;
  #unanswered;
  #onChange;
  #readout = el("span", { class: "readout" });
  #track = el("div", { class: "track" }, el("span", { class: "thumb" }, this.#readout));

  constructor({ min, max, step, low_label: low, high_label: high }, host) {
    this.#scale = { min, max, step };
    this.#middle = nearest((min + max) / 2, this.#scale);
    this.#unanswered = word("slider_unanswered", { min, low, max, high });
    this.#onChange = host.changed;
    // The native control is invisible. It gives screen readers their own ways of adjusting it.
    this.control = el("input", { type: "range", ...this.#scale });
    const marks = [min, this.#middle, max].map((mark) =>
      el("span", { "data-mark": mark }, writeNumber(mark)),
    );
    const area = el(
      "div",
      { class: "scale", "aria-hidden": true },
      el("span", { class: "prompt", dir: "auto" }, word("slider_prompt")),
      this.#track,
      el("div", { class: "marks" }, marks),
    );
    const ends = el("div", { class: "ends" }, el("bdi", {}, low), el("bdi", {}, high));
    // A number line runs from left to right in every language.
    this.content = el("div", { class: "slider", dir: "ltr" }, this.control, area, ends);

    area.addEventListener("pointerdown", (event) => this.#press(event));
    // The browser would otherwise take the focus away, and the arrow keys with it.
    area.addEventListener("mousedown", (event) => event.preventDefault());
    this.control.addEventListener("input", () => this.#set(this.control.valueAsNumber, "keyboard"));
    this.#set(...(host.draft ?? this.draft));
  }

  get draft() {
    return [this.value, this.input, this.#typed];
  }

  /** What became of the typed text, unless the readout already shows it. */
  get remark() {
    const { min, max } = this.#scale;
    const typed = this.#typed;
    if (!typed || typed === String(this.value)) return "";
    if (this.value !== null) return word("counts_as", { typed, value: this.value });
    return word("not_number_between", { typed, min, max });
  }

  key(named, event) {
    // AZERTY's minus sign is where other layouts have 6.
    const key = event.key === "-" && this.#scale.min < 0 ? "-" : named;
    // A number that was set in another way is typed over, but Backspace edits it.
    const before = this.#typed || (key === "Backspace" ? String(this.value ?? "") : "");
    const text = textAfter(before, key, event, this.#scale);
    // Away from the slider, the arrow keys scroll a long question.
    const moved = event.target === this.control ? this.#movedBy(key) : null;
    if (text !== null) this.#set(typedValue(text, this.#scale), "keyboard", text);
    else if (moved !== null) this.#set(moved, "keyboard");
    else return;
    event.preventDefault();
    this.control.focus({ preventScroll: true });
  }

  #movedBy(key) {
    const { min, max, step } = this.#scale;
    if (key === "Home") return min;
    if (key === "End") return max;
    if (!(key in STEPS)) return null;
    return this.value === null ? this.#middle : this.value + STEPS[key] * step;
  }

  #set(number, input, typed = "") {
    const { min, max } = this.#scale;
    const isSet = number !== null;
    this.value = isSet ? nearest(number, this.#scale) : null;
    this.input = isSet ? input : null;
    this.#typed = typed;
    this.control.value = this.value ?? this.#middle;
    this.control.setAttribute("aria-valuetext", this.value ?? this.#unanswered);
    this.#readout.textContent = isSet ? writeNumber(this.value) : "";
    this.content.style.setProperty("--value", `${(100 * (this.value - min)) / (max - min)}%`);
    this.content.classList.toggle("touched", isSet);
    this.#onChange();
  }

  #press(down) {
    if (down.button !== 0 || !down.isPrimary) return;
    const area = down.currentTarget;
    const before = this.draft;
    // A browser may report no kind of pointer, or one of its own.
    const input = ["touch", "pen"].includes(down.pointerType) ? down.pointerType : "mouse";
    // On a phone one point is two pixels wide, so the printed numbers are exact targets.
    const { mark } = down.target.dataset;
    const tap = () => this.#set(mark ? Number(mark) : this.#numberAt(down), input);
    // A finger may be starting to scroll, so it sets nothing until it lifts or moves sideways.
    let gesture = input === "mouse" && !mark ? "drag" : "tap";
    if (input === "mouse") tap();
    this.control.focus({ preventScroll: true });
    area.setPointerCapture(down.pointerId);
    area.onpointermove = (move) => {
      if (move.pointerId !== down.pointerId) return;
      const across = Math.abs(move.clientX - down.clientX);
      const along = Math.abs(move.clientY - down.clientY);
      if (gesture === "tap" && Math.hypot(across, along) > TAP_PX) {
        gesture = across > along ? "drag" : "scroll";
      }
      if (gesture === "drag") this.#set(this.#numberAt(move), input);
    };
    area.onpointerup = (up) => up.pointerId === down.pointerId && gesture === "tap" && tap();
    // The browser cancels a gesture that it takes for scrolling or zooming.
    area.onpointercancel = () => this.#set(...before);
    area.onlostpointercapture = () => {
      area.onpointermove = area.onpointerup = area.onpointercancel = null;
    };
  }

  #numberAt({ clientX }) {
    const { min, max } = this.#scale;
    const { left, width } = this.#track.getBoundingClientRect();
    return min + ((max - min) * (clientX - left)) / width;
  }
}
