// Forgetting a text: what would go, and then what went and what stays.

import { post } from "../api.js";
import { ask, dialog, field } from "../controls.js";
import { h } from "../dom.js";
import { count, joined } from "../format.js";
import { entry, list } from "./panel.js";

const option = (name, label) => h("label.row", h("input", { type: "checkbox", name }), label);

const copies = ({ copies, total }) => [
  list(copies, "Nothing matched.", ({ kind, where, excerpt, whole, becomes }) =>
    [entry(excerpt, joined(kind, where, whole ? "all of it goes" : !becomes && "only the text goes"), becomes && `Becomes: ${becomes}`)]),
  total > copies.length && h("p", `And ${total - copies.length} more.`),
];

const remains = ({ left, not_searched, warning }) => [
  left.length > 0 && [h("p", "It stays in:"), h("ul", left.map((each) => h("li", each)))],
  warning && h("p", warning),
  h("small", `Not searched: ${not_searched.join("; ")}.`),
];

export function forget(scope, changed) {
  const preview = async ({ text, partial, sources }) => {
    const wanted = { ...scope, text, partial: Boolean(partial), sources: Boolean(sources) };
    const found = await post("memories/forget/preview", wanted);
    if (!found.total) return dialog("Nothing matched", remains(found));
    const erase = async () => {
      const done = await post("memories/forget", wanted);
      const names = Object.values(done.renamed).map((name) => h("p", `A chat is now named ${name}.`));
      dialog("Forgotten", h("p", `Erased it from ${count(done.total, "place")}.`), names, remains(done));
      changed();
    };
    return ask("This would go, for good", "Erase", erase, copies(found), remains(found));
  };
  ask("Forget a text", "Show what would go", preview,
    field("Text", h("input", { name: "text", required: true, minlength: 2, maxlength: 500 }), "It is looked for in this project's chats, memories, documents, notes and rules."),
    option("partial", "Also inside longer words"),
    option("sources", "Also the turns that a fact with it was drawn from"));
}
