// Numbers as the page's language writes them.

import { latinDigits } from "./keys.js";
import { numbers } from "./words.js";

export function writeNumber(number) {
  return numbers.format(number);
}

/** NaN if it is no number. A point or a comma is the decimal mark, unless it groups thousands. */
export function readNumber(typed) {
  const text = latinDigits(typed).replace("−", "-").replace("٫", ".").trim();
  const [, sign, whole, mark, fraction = ""] =
    /^([+-]?)([1-9]\d{0,2}(?:([.,\s'’٬])\d{3})(?:\3\d{3})*)(?:(?!\3)[.,](\d*))?$/.exec(text) ?? [];
  // One point or comma before three digits is a decimal mark unless the language groups by it.
  const group = numbers.formatToParts(1e6).find(({ type }) => type === "group")?.value;
  const isGrouped = mark && (mark === group || fraction || !/^\d+[.,]\d+$/.test(whole));
  if (isGrouped) return Number(`${sign}${whole.replace(/\D/g, "")}.${fraction}`);
  return /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(text) ? Number(text.replace(",", ".")) : Number.NaN;
}
