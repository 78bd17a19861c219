// What only a study with Markdown loads.

export { preload, ready } from "./pictures.js";
export { stimulus } from "./stimulus.js";
