// A project's rules, notes and memories.

import { get, post, put, remove } from "../api.js";
import { ask, badge, button, field, form, iconButton, toast } from "../controls.js";
import { fill, h } from "../dom.js";
import { joined, when } from "../format.js";
import { project, projectPicker } from "../projects.js";
import { forget } from "./forget.js";
import { entry, list, oneLine, page, panel } from "./panel.js";

const SHOWN = 50;
const here = (fields) => ({ project: project(), ...fields });

function editButton(noun, old, maxlength, changed) {
  const save = ({ text }) => text.trim() === old || changed(text.trim());
  return button("Edit", () => ask(`Edit the ${noun}`, "Save", save, field("Text", h("textarea", { name: "text", rows: 4, required: true, maxlength }, old))), "quiet");
}

function rules() {
  const change = (request) => request.finally(card.reload);
  const tell = ({ replaced, same_as }) => {
    if (same_as) toast("A rule says that already.");
    for (const old of replaced) toast(`It replaces: ${old}`);
  };
  const card = panel("Rules", "How ZINO should behave. A new rule replaces those that it conflicts with.", async () => {
    const [current, ...earlier] = (await get("rules", here())).versions;
    return [
      list(current?.rules ?? [], "No rules yet.", (old, index) => [entry(old),
        editButton("rule", old, 500, (text) => change(put(`rules/${current.ids[index]}`, here({ text })))),
        iconButton("close", `Remove rule ${index + 1}`, () => change(remove("rules", here({ rule_id: current.ids[index] }))))]),
      earlier.length > 0 && h("details", h("summary", "Earlier versions"), list(earlier, "", ({ version, time, rules }) => [
        entry(rules.join("\n") || "No rules.", joined(`Version ${version}`, when(time))),
        button("Restore", () => change(post("rules/revert", here({ version }))), "quiet")])),
    ];
  }, oneLine("A new rule", "Add", 500, (text) => change(post("rules", here({ text })).then(tell))));
  return card;
}

function notes() {
  const add = (text) => post("notes", here({ text }));
  const card = panel("Notes", "Facts that stand in every prompt.", async () => {
    const { notes, ids } = await get("notes", here());
    return list(notes, "No notes yet.", (old, index) => [entry(old),
      editButton("note", old, 500, (text) => put(`notes/${ids[index]}`, here({ text })).finally(card.reload)),
      iconButton("close", `Remove note ${index + 1}`, () => remove("notes", here({ note_id: ids[index] })).then(card.reload))]);
  }, oneLine("A new note", "Add", 500, (text) => add(text).then(card.reload)));
  return card;
}

function memories(reloadAll) {
  const query = h("input.grow", { type: "search", placeholder: "Search memories", "aria-label": "Search memories" });
  const save = (text) => post("memories", here({ text }));
  const drop = (id) => remove("memories", here({ ids: [id] }));
  const card = panel("Memories", `Recalled when they bear on a message. These are the newest ${SHOWN}, or the best matches.`, async () => {
    const wanted = here({ limit: SHOWN, kinds: ["exchange", "fact", "solution"] });
    const { results } = await (query.value.trim() ? get("memories/search", { ...wanted, query: query.value }) : get("memories", wanted));
    return [
      list(results, "Nothing found.", (memory) => [
        h("div.grow", h("div.verbatim.folded", [memory.user, memory.assistant].filter(Boolean).join("\n")), h("small", joined(memory.kind, memory.source, when(memory.time)))),
        memory.outside && badge("outside", "warn"),
        memory.kind !== "exchange" && editButton(memory.kind, memory.assistant, 8000, (text) => post("memories/edit", here({ memory_id: memory.id, text })).finally(card.reload)),
        iconButton("close", "Delete this memory", () => ask("Delete the memory?", "Delete", () => drop(memory.id).then(card.reload), h("p.verbatim", memory.assistant || memory.user)))]),
    ];
  }, oneLine("A fact to remember", "Save", 8000, (text) => save(text).then(card.reload)),
  form("row.wrap", () => card.reload(), query, h("button", "Search"), button("Forget a text…", () => forget(here(), reloadAll), "danger")));
  return card;
}

export default function memory({ title, tools, body }) {
  const reloadAll = () => cards.forEach((card) => card.reload());
  const cards = [rules(), notes(), memories(reloadAll)];
  title("Memory");
  fill(tools, projectPicker(reloadAll));
  page(body, ...cards);
}
