// The words of a study's text, for where only a string will do.

/** `text` is a string or a node of Markdown. A picture counts as its alternative text. */
export function plainText(text) {
  if (typeof text === "string") return text;
  return text.attributes.alt ?? text.children.map(plainText).join("");
}
