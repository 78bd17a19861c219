// A frame for a screen. Each has a shadow root, so that its IDs and styles meet no other's.

import { boot } from "../runtime/words.js";
import { el } from "../screens/dom.js";

const sheet = new CSSStyleSheet();

/** The frame stands in for the participant's root and body, and nothing in it follows a scroll. */
export function adoptStyles(css) {
  const scoped = css.replace(/^:root \{/m, ":host {").replace(/^body \{/m, ".body {");
  sheet.replaceSync(scoped.replace(/position: (sticky|fixed)/g, "position: static"));
}

/** `parts` as the study's language and styles show them. */
export function framed(look, ...parts) {
  const host = el("div");
  const root = host.attachShadow({ mode: "open" });
  const { language: lang, direction: dir } = boot.study;
  root.adoptedStyleSheets = [sheet];
  root.append(el("div", { class: `body ${look}`, lang, dir, translate: "no" }, parts));
  return host;
}

/** A screen or dialog under its caption, and perhaps its stimulus. Its controls do nothing. */
export function figure([caption, section, stimulus]) {
  if (section.matches("dialog")) section.setAttribute("open", "");
  const host = framed("frame", stimulus, section);
  for (const control of host.shadowRoot.querySelectorAll("button, input, textarea, a.primary")) {
    control.tabIndex = -1;
  }
  // The page has its own outline, in which these lie under a section.
  for (const heading of section.querySelectorAll("h1, h2")) heading.setAttribute("aria-level", 3);
  const isSmall = !stimulus && section.matches(".centred:not(:has(.debrief)), dialog");
  return el("figure", { class: isSmall ? "small" : "" }, el("figcaption", {}, caption), host);
}
