// What this browser holds to show that a run is its own. None of it names the participant.
//
// On a shared computer, a reload or Back is the same person, but whoever opens the link may be the
// next one. So the token, which alone can withdraw, is dropped as soon as the link is opened anew.

import { attempt, Journal } from "./journal.js";

export class Visit {
  #boot;
  #inTab;
  #inBrowser;

  /** `leftovers` are the journals of runs that were closed with something unsent. */
  constructor(boot, leftovers) {
    this.#boot = boot;
    this.place = `${boot.name}/${boot.kind}`;
    this.#inTab = new Journal(this.place, "sessionStorage");
    this.#inBrowser = new Journal(`${this.place}/receipt`, "localStorage");
    // A mark in the address outlasts Back, which an isolated page's history.state does not.
    const isOpened = performance.getEntriesByType("navigation")[0]?.type === "navigate";
    this.isSamePerson = !isOpened && location.hash === `#${this.#inTab.entries.mark}`;
    if (this.isSamePerson) return;
    const left = leftovers.find(({ place, ticket }) => place === this.place && ticket);
    const ticket = this.#inTab.entries.ticket ?? left?.ticket;
    if (ticket || this.#inTab.entries.mark) this.#inTab.write({ ticket, token: null, mark: "-" });
  }

  /** A link without an ID gets a new ticket on every load, so this is the first, if any. */
  get ticket() {
    return this.#boot.anonymous ? this.#inTab.entries.ticket : this.#boot.ticket;
  }

  /** The tab whose consent was taken back, until the server has heard. */
  get declined() {
    return this.#inTab.entries.declined;
  }

  set declined(tab) {
    this.#inTab.write({ declined: tab });
  }

  get proofs() {
    return { token: this.#inTab.entries.token, receipt_key: this.#inBrowser.entries.key };
  }

  /** What a run's journal keeps, so that it can be offered after its tab was closed. */
  get origin() {
    return { place: this.place, ticket: this.#inTab.entries.ticket };
  }

  /** Give this tab to the holder of `ticket`. One that holds an ID is never stored. */
  begin(ticket) {
    const mark = Math.random().toString(36).slice(2, 8);
    this.#inTab.write({ mark, ticket: this.#boot.anonymous ? ticket : null, declined: null });
    attempt(() => history.replaceState(history.state, "", `#${mark}`));
  }

  /** The last person's proofs make way for this run's. */
  hold({ token, receipt_key }) {
    this.#inTab.write({ token });
    this.#inBrowser.write({ key: receipt_key });
  }

  forget() {
    this.#inTab.write({ mark: "-", ticket: null, declined: null });
    this.hold({});
  }
}
