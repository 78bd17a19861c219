// Numbers as the page's language writes them.

import { latinDigits } from "./keys.js";
import { numbers } from "./words.js";

const GROUPED =
  /^(?<whole>[+-]?[1-9]\d{0,2}(?<mark>[.,\s'’٬])\d{3}(\k<mark>\d{3})*)((?!\k<mark>)[.,٫](?<part>\d*))?$/;
const UNGROUPED = /^(?=.*\d)(?<whole>[+-]?\d*)([.,٫](?<part>\d*))?$/;
// Thousands to some, and three decimal places to others.
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;
// More would not survive as a binary fraction.
const MOST_DIGITS = 15;

export function writeNumber(number) {
  return numbers.format(number);
}

/**
 * NaN if it is no number. A point or a comma is the decimal mark, unless it groups thousands.
 * Where it could be either the language decides, and decimals must be within those `allowed`.
 */
export function readNumber(typed, allowed = 0) {
  const text = plain(typed);
  const mark = AMBIGUOUS.exec(text)?.[1];
  const isDecimal = mark && !writeNumber(1e6).includes(mark);
  const match = (!isDecimal && GROUPED.exec(text)) || UNGROUPED.exec(text);
  // Latin digits would make 102 of 10².
  if (!match || /\p{No}/u.test(typed) || (isDecimal && allowed < 3)) return Number.NaN;
  const { whole, part = "" } = match.groups;
  const exact = `${whole.replace(/[^\d-]/g, "")}.${part}0`;
  const digits = exact.replace(/\D/g, "").replace(/^0+|0+$/g, "");
  return digits.length > MOST_DIGITS ? Number.NaN : Number(exact);
}

export function isAmbiguous(typed) {
  return AMBIGUOUS.test(plain(typed));
}

/** Copied numbers carry invisible marks of direction. */
function plain(typed) {
  const text = latinDigits(typed).replace(/\p{Cf}/gu, "");
  return text.replace("−", "-").replaceAll("،", ",").replace("。", ".").trim();
}
