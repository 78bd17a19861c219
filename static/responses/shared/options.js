// What the types share that offer a list of options.

import { el } from "../../screens/dom.js";

/** The question's options in the order to show them. */
export function shownOptions({ options, shown }) {
  return shown?.map((place) => options[place]) ?? options;
}

/** A row for each option, with a radio button or a checkbox, in a group that can take the focus. */
export function optionGroup(question, type, onChange) {
  const rows = shownOptions(question).map(({ name, text }) => {
    const box = el("input", { type, name: question.name });
    box.onchange = () => onChange(name, box.checked);
    return {
      name,
      text,
      box,
      label: el("label", { class: "option" }, box, el("span", {}, isolated(text))),
    };
  });
  const labels = rows.map(({ label }) => label);
  const group = el(
    "fieldset",
    { class: `options tall ${question.type}-options`, tabindex: -1 },
    labels,
  );
  return { rows, group };
}

/** In a right-to-left line, a bare -3 would read 3-. */
export function isolated(text) {
  return typeof text === "string" ? el("bdi", {}, text) : text;
}

/** Move the focus by an arrow key, where the browser would not. It chooses nothing. */
export function moveFocus(rows, key, event) {
  const right = getComputedStyle(rows[0].box).direction === "rtl" ? -1 : 1;
  const step = { ArrowDown: 1, ArrowRight: right, ArrowUp: -1, ArrowLeft: -right }[key];
  const index = rows.findIndex(({ box }) => box === event.target);
  if (!step || event.target.type === "radio" || !event.target.closest(".options")) return;
  event.preventDefault();
  rows.at(index < 0 ? 0 : (index + step) % rows.length).box.focus();
}

/** The row at the place that a digit names. With ten or more, a digit would be ambiguous. */
export function rowAt(rows, key) {
  return rows.length < 10 && /^[1-9]$/.test(key) ? rows[key - 1] : undefined;
}
