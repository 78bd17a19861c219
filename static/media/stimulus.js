// The pane that stays above a trial's questions.

import { el, prose } from "../screens/dom.js";

const sizes = new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--stimulus", `${target.offsetHeight}px`);
  // The keyboard must reach what scrolls.
  if (target.scrollHeight > target.clientHeight) target.tabIndex = 0;
  else target.removeAttribute("tabindex");
});

/** The pane for these blocks of Markdown, if there are any. `first` is the screen under it. */
export function stimulus(blocks, first) {
  sizes.disconnect();
  if (!blocks?.length) return undefined;
  const pane = el("div", { id: "stimulus" }, prose(blocks));
  sizes.observe(pane);
  // The focus starts below it, so a screen reader would pass it by.
  const focused = first?.querySelector("[data-focus]") ?? first?.querySelector("h1");
  const others = focused?.getAttribute("aria-describedby") ?? "";
  focused?.setAttribute("aria-describedby", `${pane.id} ${others}`.trim());
  return pane;
}
