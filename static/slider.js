// The 0-100 scale. It has no thumb and no value until touched, since a start value is an anchor.

import { el } from "./screen.js";

const MARKS = [0, 50, 100];
const STEPS = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
};
const TYPING_PAUSE_MS = 1000;

export class Slider {
  value = null;
  /** What last set the value: mouse, touch, pen or keyboard. */
  input = null;
  #typed = { text: "", at: 0 };
  #onChange;
  #readout = el("span", { class: "readout" });
  #track = el("div", { class: "track" }, el("span", { class: "thumb" }, this.#readout));

  constructor({ low, high, labelledBy, onChange }) {
    this.#onChange = onChange;
    // The native control is invisible. It gives screen readers their own ways of adjusting it.
    this.control = el("input", {
      type: "range",
      "aria-labelledby": labelledBy,
      "aria-valuetext": `No answer yet. 0 means ${low}, 100 means ${high}.`,
    });
    const marks = MARKS.map((mark) => el("span", { "data-mark": mark }, mark));
    const scale = el(
      "div",
      { class: "scale", "aria-hidden": true },
      el("span", { class: "prompt" }, "Select a point on the line"),
      this.#track,
      el("div", { class: "marks" }, marks),
    );
    const ends = el("div", { class: "ends" }, el("span", {}, low), el("span", {}, high));
    this.element = el("div", { class: "slider" }, this.control, scale, ends);

    scale.addEventListener("pointerdown", (event) => this.#press(event));
    // The browser would otherwise take the focus away, and Enter would no longer submit.
    scale.addEventListener("mousedown", (event) => event.preventDefault());
    this.control.addEventListener("keydown", (event) => this.#key(event));
    this.control.addEventListener("input", () => this.#set(this.control.valueAsNumber, "keyboard"));
  }

  #set(value, input) {
    this.value = Math.min(100, Math.max(0, Math.round(value)));
    this.input = input;
    this.control.value = this.value;
    this.control.setAttribute("aria-valuetext", this.value);
    this.#readout.textContent = this.value;
    this.element.style.setProperty("--value", `${this.value}%`);
    this.element.classList.add("touched");
    this.#onChange();
  }

  #press(event) {
    if (event.button !== 0) return;
    const scale = event.currentTarget;
    // A browser may report no kind of pointer, or one of its own.
    const input = ["touch", "pen"].includes(event.pointerType) ? event.pointerType : "mouse";
    const follow = ({ clientX }) => {
      const { left, width } = this.#track.getBoundingClientRect();
      this.#set((100 * (clientX - left)) / width, input);
    };
    this.control.focus({ preventScroll: true });
    // On a phone one point is two pixels wide, so the printed numbers are exact targets.
    const { mark } = event.target.dataset;
    if (mark) {
      this.#set(Number(mark), input);
      return;
    }
    follow(event);
    scale.setPointerCapture(event.pointerId);
    scale.onpointermove = follow;
    scale.onlostpointercapture = () => {
      scale.onpointermove = null;
    };
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const value = this.#valueAfter(event);
    if (value === null) return;
    event.preventDefault();
    this.#set(value, "keyboard");
  }

  #valueAfter({ key, timeStamp }) {
    if (key === "Home") return 0;
    if (key === "End") return 100;
    if (key in STEPS) return this.value === null ? 50 : this.value + STEPS[key];
    if (!/^\d$/.test(key)) return null;
    const longer = this.#typed.text + key;
    const goesOn = timeStamp - this.#typed.at < TYPING_PAUSE_MS && Number(longer) <= 100;
    this.#typed = { text: goesOn ? longer : key, at: timeStamp };
    return Number(this.#typed.text);
  }
}
