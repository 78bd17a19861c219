// The participant's own ways out: withdrawing, and clearing a shared computer.

import { actions, button, el } from "./dom.js";
import { KEPT } from "./ending.js";

const TITLE = "Withdraw from the study?";
const WARNING = "Your answers will be deleted for good, and you cannot take part again.";
const UNPAID = "You will not be paid, and you lose any bonus so far.";
const NOT_HERE = "This page was opened anew, so it cannot tell that the answers are yours.";

/** Offered below every untimed screen. `withdraw` runs once the participant confirms. */
export function offerWithdrawal(withdraw, { receipt, exit, may_withdraw }, { contact }) {
  const link = document.getElementById("withdraw");
  const other = exit ? "and quote your code or ID" : "or withdraw on the last page";
  link.hidden = false;
  link.onclick = () =>
    may_withdraw
      ? ask(
          TITLE,
          `${WARNING} ${receipt ? KEPT : UNPAID}`,
          "Stay in the study",
          "Withdraw",
          withdraw,
        )
      : ask(TITLE, `${NOT_HERE} To have them deleted, contact ${contact}, ${other}.`, "Close");
}

export function stopOfferingWithdrawal() {
  document.getElementById("withdraw").hidden = true;
  document.querySelector("dialog")?.remove();
}

/** `clear` runs once the participant confirms. */
export function clearButton(clear) {
  const link = button("Clear this page for the next person", "link");
  const text = "You will not see it again, so note any code first. Stored answers are not deleted.";
  link.onclick = () => ask("Clear this page?", text, "Keep it", "Clear", clear);
  return link;
}

function ask(title, text, stayLabel, leaveLabel, onLeave) {
  const [stay, leave] = [button(stayLabel), button(leaveLabel, "danger")];
  const dialog = el(
    "dialog",
    { "aria-labelledby": "dialog-title", "aria-describedby": "dialog-text" },
    el("h2", { id: "dialog-title" }, title),
    el("p", { id: "dialog-text" }, text),
    actions(stay, onLeave && leave),
  );
  stay.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  // A double-click on the link must not confirm by itself.
  leave.onclick = ({ detail }) => detail > 1 || onLeave();
  document.body.append(dialog);
  dialog.showModal();
}
