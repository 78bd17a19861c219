// The participant's own way out, offered below every untimed screen once they have consented.

import { actions, button, el } from "./screen.js";

const WARNING =
  "Your answers will be deleted, and you will not be able to take part again. " +
  "This cannot be undone.";

/** `withdraw` runs once the participant confirms. */
export function offerWithdrawal(withdraw) {
  const link = document.getElementById("withdraw");
  link.hidden = false;
  link.onclick = () => confirmWithdrawal(withdraw);
}

export function stopOfferingWithdrawal() {
  document.getElementById("withdraw").hidden = true;
  document.querySelector("dialog")?.remove();
}

function confirmWithdrawal(withdraw) {
  const [stay, leave] = [button("Stay in the study"), button("Withdraw", "danger")];
  const dialog = el(
    "dialog",
    { "aria-labelledby": "withdrawal", "aria-describedby": "withdrawal-warning" },
    el("h2", { id: "withdrawal" }, "Withdraw from the study?"),
    el("p", { id: "withdrawal-warning" }, WARNING),
    actions(stay, leave),
  );
  stay.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  leave.onclick = withdraw;
  document.body.append(dialog);
  dialog.showModal();
}
