// A project's documents, and importing more.

import { get, put, remove } from "../api.js";
import { ask, badge, button, iconButton } from "../controls.js";
import { fill, h } from "../dom.js";
import { bytes, count, joined, when } from "../format.js";
import { project, projectPicker } from "../projects.js";
import { entry, list, page, panel } from "./panel.js";

export default function knowledge({ title, tools, body }) {
  const progress = h("div.stack", { role: "status" });
  async function add(files) {
    const into = project();
    for (const file of files) {
      const line = progress.appendChild(h("p.row", h("span.spinner"), `Reading ${file.name}…`));
      await put("knowledge", file, { project: into, name: file.name }).then(
        () => card.reload().then(() => line.remove()),
        (error) => line.replaceWith(h("p.problem", `${file.name} was skipped: ${error.message}`)));
    }
  }
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => (add([...picker.files]), (picker.value = "")) });
  const zone = h("div.dropzone", {
    ondragover: (event) => event.preventDefault(),
    ondrop: (event) => (event.preventDefault(), add([...event.dataTransfer.files])),
  }, button("Choose documents", () => picker.click(), "primary"), h("small", "or drop them here: text, PDF, docx, odt, xlsx, CSV, HTML, JSON or logs"), picker);
  const drop = (name) => remove("knowledge", { project: project(), name }).then(card.reload);
  const card = panel("Documents", "ZINO searches and cites them. One with the same name is replaced.", async () =>
    list((await get("knowledge", { project: project() })).documents, "No documents yet.", (known) => [
      entry(known.name, joined(bytes(known.size), count(known.passages, "passage"), when(known.time)), known.note),
      !known.current && badge("worth adding again", "warn"),
      iconButton("close", `Remove ${known.name}`, () => ask("Remove the document?", "Remove", () => drop(known.name), h("p", known.name)))]),
  zone, progress);
  title("Knowledge");
  fill(tools, projectPicker(card.reload));
  page(body, card);
}
