// The page's words, numbers and money, in the study's language.
//
// The server sends only the words that it finds in a page's modules, so write each key in the call.

export const boot = JSON.parse(document.getElementById("boot").textContent);
let study;
export let numbers;

/** Someone who returns may have begun an older version than the page's. */
export function useLanguageOf(version) {
  study = version;
  numbers = format({ maximumFractionDigits: 6 });
  Object.assign(document.documentElement, { lang: study.language, dir: study.direction });
}

/** The word with its placeholders filled. `count` also picks the plural form. */
export function word(key, values) {
  const forms = study.words[key];
  const text = forms.other
    ? (forms[new Intl.PluralRules(study.language).select(values.count)] ?? forms.other)
    : forms;
  return text.replace(/\{(\w+)\}/g, (_, name) => isolated(values[name]));
}

/** An amount as the study's own text writes it. */
export function money(cents) {
  const minimumFractionDigits = study.has_cents || cents % 100 ? 2 : 0;
  const amount = format({ minimumFractionDigits }).format(cents / 100);
  return isolated(study.money.replace("{amount}", amount));
}

/** Among right-to-left words, a sign or a Latin code would otherwise change places. */
function isolated(value) {
  const text = typeof value === "number" ? numbers.format(value) : value;
  return study.direction === "rtl" ? `\u2068${text}\u2069` : text;
}

function format(options) {
  return new Intl.NumberFormat(study.language, { numberingSystem: "latn", ...options });
}

useLanguageOf(boot.study);
