// What a key means, whatever the keyboard's layout.

const DIGIT = /^\p{Nd}$/u;

/**
 * The key as a Latin layout names it, with letters in lower case and "." for any decimal mark.
 * The browser's own shortcuts are "".
 */
export function keyOf(event) {
  const key = latinKey(event);
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (!isShortcut || event.getModifierState("AltGraph")) return key;
  // Selecting all, or deleting a word, is how people empty a field.
  return key === "a" || key === "Backspace" ? "Delete" : "";
}

function latinKey({ key: given, code, shiftKey }) {
  const key = latinDigits(given);
  if (/^[a-z\d]$/i.test(key)) return key.toLowerCase();
  if (/^[.,٫،。、]$/.test(key)) return ".";
  if (shiftKey && code.startsWith("Digit")) return key;
  // Go by the key's place: AZERTY's top row, the numpad without Num Lock, and other scripts.
  if (/^(Period|Comma|NumpadDecimal)$/.test(code)) return ".";
  return /^(?:Digit|Numpad|Key)(.)$/.exec(code)?.[1].toLowerCase() ?? key;
}

/** The text with 0 to 9 for the digits of any script, and nothing full-width. */
export function latinDigits(text) {
  return text.normalize("NFKC").replace(/\p{Nd}/gu, digitValue);
}

/** Unicode lists each script's digits in a run from 0 to 9. */
function digitValue(digit) {
  let value = 0;
  while (DIGIT.test(String.fromCodePoint(digit.codePointAt(0) - value - 1))) value += 1;
  return value % 10;
}

/** Hear every key, wherever the focus is, until `section` leaves the page. */
export function hearKeys(section, listener) {
  const hear = (event) => {
    if (!section.isConnected) window.removeEventListener("keydown", hear);
    // Autofill sends a keydown that has no key.
    else if (event.key) listener(keyOf(event), event);
  };
  window.addEventListener("keydown", hear);
}
