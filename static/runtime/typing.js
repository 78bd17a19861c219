// Typing a number on a scale of `{ min, max, step }`, as in a number field.

/** The scale's nearest point. Halves round up. */
export function nearest(number, { min, max, step }) {
  const steps = Math.round(exact((number - min) / step));
  return exact(min + step * Math.max(0, Math.min(steps, Math.floor(exact((max - min) / step)))));
}

/** The point that `text` names, or null if it is no number or is off the scale. */
export function typedValue(typed, scale) {
  // On a scale of whole numbers that reaches them, a mark before three digits groups thousands.
  const hasThousands = scale.step >= 1 && Math.max(-scale.min, scale.max) >= 1000;
  const text = hasThousands ? typed.replace(/^(-?[1-9]\d{0,2})\.(?=\d{3}(\d{3})*$)/, "$1") : typed;
  const number = /^-?(\d+\.?\d*|\.\d+) *%? *$/.test(text) ? Number.parseFloat(text) : Number.NaN;
  return number >= scale.min && number <= scale.max ? nearest(number, scale) : null;
}

/** The text after `key`, or null if that is not a key for typing. */
export function textAfter(text, key) {
  if (key === "Backspace") return text.slice(0, -1);
  if (key === "Delete") return "";
  if (key === "." && text.includes(".")) return text;
  // Within a number every character counts, or 1/3 would be read as 13.
  return key.length === 1 && (text || /[\d.-]/.test(key)) ? text + key : null;
}

/** Without the error of binary fractions, by which 0.35 / 0.1 is under 3.5. */
function exact(number) {
  return Number(number.toFixed(10));
}
