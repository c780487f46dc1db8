// Buttons, forms, dialogs and messages. Whatever an action throws is shown to the user.

import { h, icon } from "./dom.js";

export function toast(text, kind = "plain") {
  const note = h(`div.toast.${kind}`, { onclick: () => note.remove() }, text);
  // Behind an open dialog, it could be neither seen nor heard.
  const dialog = document.querySelector("dialog[open]");
  if (dialog) note.setAttribute("role", "alert");
  (dialog ?? document.getElementById("toasts")).append(note);
  setTimeout(() => note.remove(), kind === "bad" ? 12000 : 4000);
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** Runs an action, unless the control's last one is still running. */
export async function attempt(control, action) {
  if (control.hasAttribute("data-working")) return;
  control.toggleAttribute("data-working", true);
  try {
    await action();
  } catch (error) {
    toast(error.message, "bad");
  } finally {
    control.removeAttribute("data-working");
  }
}

export function button(label, action, kind = "plain") {
  const control = h(`button.${kind}`, { type: "button", onclick: () => attempt(control, action) }, label);
  return control;
}

export function iconButton(name, label, action) {
  const control = button(icon(name), action, "round");
  control.title = label;
  control.setAttribute("aria-label", label);
  return control;
}

export function copyButton(text) {
  const copy = () => navigator.clipboard.writeText(text()).then(() => toast("Copied."));
  return navigator.clipboard && button("Copy", copy, "quiet");
}

/** `action` gets the named fields' values, without the empty ones. */
export function form(kind, action, ...children) {
  const element = h(`form.${kind}`, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = [...new FormData(element)].filter(([, value]) => value !== "");
    attempt(element, () => action(Object.fromEntries(values), element));
  });
  return element;
}

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));
export const badge = (text, kind = "plain") => h(`span.badge.${kind}`, text);

/** An option is a value, or [value, label]. */
export function select(attributes, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", attributes, pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

export function dialog(title, ...children) {
  const heading = h("header", h("h2", title), iconButton("close", "Close", () => box.close()));
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, heading, children);
  document.body.append(box);
  box.showModal();
  return box;
}

/** A dialog that stays open, with what was typed, until `action` has succeeded. */
export function ask(title, verb, action, ...children) {
  const submit = async (values) => {
    await action(values);
    box.close();
  };
  const buttons = h("div.row.end", button("Cancel", () => box.close()), h("button.primary", verb));
  const box = dialog(title, form("stack", submit, children, buttons));
  box.querySelector("input, textarea")?.focus();
}
