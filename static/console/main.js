// The console's entry. Every page works without it, but then stands still and shows times in UTC.

import { enhanceActions } from "./actions.js";
import { follow, showLocalTimes } from "./live.js";

showLocalTimes(document);
enhanceActions();
if (document.querySelector("[data-live]")) follow();
