// The participant's own way out, offered below every untimed screen once they have consented.

import { actions, button, el } from "./screen.js";

const WARNING = "Your answers will be deleted for good, and you cannot take part again.";

/** `withdraw` runs once the participant confirms. */
export function offerWithdrawal(withdraw, { finished }) {
  const pay = finished ? "You keep what you earned." : "You will not be paid for finishing.";
  const link = document.getElementById("withdraw");
  link.hidden = false;
  link.onclick = () => confirmWithdrawal(`${WARNING} ${pay}`, withdraw);
}

export function stopOfferingWithdrawal() {
  document.getElementById("withdraw").hidden = true;
  document.querySelector("dialog")?.remove();
}

function confirmWithdrawal(warning, withdraw) {
  const [stay, leave] = [button("Stay in the study"), button("Withdraw", "danger")];
  const dialog = el(
    "dialog",
    { "aria-labelledby": "withdrawal", "aria-describedby": "withdrawal-warning" },
    el("h2", { id: "withdrawal" }, "Withdraw from the study?"),
    el("p", { id: "withdrawal-warning" }, warning),
    actions(stay, leave),
  );
  stay.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  // A double-click on the link must not confirm by itself.
  leave.onclick = ({ detail }) => detail > 1 || withdraw();
  document.body.append(dialog);
  dialog.showModal();
}
