// The cards on which the user allows a call or answers a question.

import { activity, refresh } from "../activity.js";
import { path, post } from "../api.js";
import { announce, button, form } from "../controls.js";
import { h } from "../dom.js";
import { diff } from "./diff.js";

const SCOPES = {
  once: "Allow once",
  channel: "Allow in this channel",
  time: "Allow for an hour",
  always: "Always allow",
  job: "Allow for this job",
};

function card(approval) {
  const answer = async (decision) => {
    await post(path`approvals/${approval.approval_id}`, decision);
    document.querySelector(".composer textarea")?.focus();
    await refresh(false);
  };
  const question = approval.kind === "question";
  const reason = h("input.grow", { onkeydown: (event) => event.key === "Enter" && !event.isComposing && deny.click(), autocomplete: "off", "aria-label": "Reason for denying", placeholder: "A reason for denying goes to the model, and skips its other calls" });
  const deny = button(question ? "Don't answer" : "Deny", () => answer({ allow: false, text: reason.value }), "danger");
  const choices = question
    ? form("row", ({ text }) => answer({ allow: true, text }),
      h("input.grow", { name: "text", required: true, autocomplete: "off", "aria-label": "Your answer" }),
      h("button.primary", "Answer"), deny)
    : h("div.row.wrap", approval.scopes.map((scope, index) =>
      button(SCOPES[scope] ?? scope, () => answer({ allow: true, scope }), index ? "plain" : "primary")), deny);
  announce(`${question ? "A question" : "Approval needed"}: ${approval.title}`);
  return h("section.approval.stack", { "aria-label": question ? "Question" : "Approval" },
    h("strong", question ? approval.title : `Approval needed: ${approval.title}`),
    approval.detail && (question ? h("p.verbatim", approval.detail) : diff(approval.detail)),
    approval.reason && h("small", approval.reason),
    approval.if_no && h("small", approval.if_no), !question && reason, choices);
}

/** An element that holds a card for each open approval that `wanted` accepts. */
export function approvals(wanted, signal) {
  const element = h("div.stack.approvals");
  const cards = new Map();
  function draw() {
    const open = new Map(activity.approvals.filter(wanted).map((approval) => [approval.approval_id, approval]));
    for (const [id, shown] of cards) if (!open.has(id) && cards.delete(id)) shown.remove();
    for (const [id, approval] of open) if (!cards.has(id)) cards.set(id, element.appendChild(card(approval)));
  }
  activity.addEventListener("change", draw, { signal });
  draw();
  return element;
}
