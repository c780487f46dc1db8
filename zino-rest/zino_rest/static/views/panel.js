// The parts that the views are made of.

import { form } from "../controls.js";
import { fill, h } from "../dom.js";

/** A card that loads its own content, so that one that is refused leaves the others working. */
export function panel(title, hint, load, ...controls) {
  const content = h("div.stack", h("span.spinner", { role: "img", "aria-label": "loading" }));
  const element = h("section.card.stack", { tabindex: -1 }, h("div", h("h2", title), hint && h("small", hint)), controls, content);
  let latest = 0;
  async function reload() {
    const mine = ++latest;
    const loaded = await load().catch((error) => h("p.problem", error.message));
    if (mine !== latest) return;
    if (content.contains(document.activeElement)) element.focus({ preventScroll: true });
    fill(content, loaded);
  }
  reload();
  return { element, reload };
}

export const page = (body, ...parts) => fill(body, h("div.page.stack", parts.map((part) => part.element ?? part)));

export const list = (items, empty, row) =>
  items.length ? h("ul.list", items.map((item, index) => h("li", row(item, index, items)))) : h("p.muted", empty);

export const entry = (text, ...about) => h("div.grow", h("div.verbatim", text), about.map((line) => line && h("small.verbatim", line)));

/** One line of input and its button. It is emptied once `action` has succeeded. */
export function oneLine(label, verb, maxlength, action) {
  const submit = async ({ text }, element) => {
    await action(text);
    element.reset();
  };
  return form("row", submit,
    h("input.grow", { name: "text", required: true, maxlength, autocomplete: "off", placeholder: label, "aria-label": label }), h("button", verb));
}
