// Typing a number on a scale of `{ min, max, step }`, as in a number field.

import { readNumber } from "./numbers.js";

/** The scale's nearest point. Halves round up. */
export function nearest(number, { min, max, step }) {
  const steps = Math.round(exact((number - min) / step));
  return exact(
    min + step * Math.max(0, Math.min(steps, Math.floor(exact((max - min) / step, 3)))),
    6,
  );
}

/** The point that `text` names, or null if it is no number or is off the scale. */
export function typedValue(typed, scale) {
  const text = typed.replace(/ *%? *$/, "");
  // Short of thousands, every mark is a decimal one.
  const number = hasThousands(scale) ? readNumber(text) : readNumber(text.replace(".", "٫"));
  return number >= scale.min && number <= scale.max ? nearest(number, scale) : null;
}

/** The text after `key`, or null if that is not a key for typing. */
export function textAfter(text, key, event, scale) {
  if (key === "Backspace") return text.slice(0, -1);
  if (key === "Delete") return "";
  if (key === "." && hasThousands(scale)) return text + (/[,٫]/.test(event.key) ? event.key : key);
  if (key === "." && text.includes(".")) return text;
  // Within a number every character counts, or 1/3 would be read as 13.
  return key.length === 1 && (text || /[\d.-]/.test(key)) ? text + key : null;
}

function hasThousands({ min, max }) {
  return Math.max(-min, max) >= 1000;
}

/** Without the error of binary fractions, by which 0.35 / 0.1 is under 3.5. */
function exact(number, places = 10) {
  return Number(number.toFixed(places));
}
