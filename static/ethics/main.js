// The ethics page: fills its places with the screens that the participant's own modules build.
//
// Nothing here waits, so the page is whole by the time that it has loaded and can be printed.

import { responseTypes } from "../runtime/responses.js";
import { boot } from "../runtime/words.js";
import { blockScreens, wordingTable } from "./blocks.js";
import { adoptStyles, figure } from "./figures.js";
import { closingScreens, openingScreens, rareScreens } from "./screens.js";

/** `types` has the class of each response type, by name. */
export function drawScreens(types) {
  for (const [name, type] of Object.entries(types)) responseTypes.set(name, type);
  // The page itself is in English, whatever the study's language.
  Object.assign(document.documentElement, { lang: "en", dir: "ltr" });
  const { examples, wordings, pictures, styles } = JSON.parse(place("data").textContent);
  adoptStyles(styles);
  embedPictures([boot.study, examples, wordings], pictures);
  const draw = (id, screens) => place(id).append(...[...screens].map(figure));
  draw("opening", openingScreens(boot.study, examples));
  for (const [index, block] of examples.blocks.entries()) {
    draw(`screens-${index}`, blockScreens(block, examples.blocks));
    place(`wordings-${index}`)?.append(wordingTable(wordings[index].rows));
  }
  draw("closing", closingScreens(boot.study, examples));
  draw("rare", rareScreens(boot.study, examples));
  place("undrawn").remove();
}

function place(id) {
  return document.getElementById(id);
}

/** A picture that the file does not hold shows its alternative text. */
function embedPictures(value, pictures) {
  if (value?.tag === "img") value.attributes.src = pictures[value.attributes.src] ?? "data:,";
  else if (value && typeof value === "object") {
    for (const part of Object.values(value)) embedPictures(part, pictures);
  }
}
