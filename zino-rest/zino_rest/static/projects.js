// The project whose memories and documents are on show.

import { activity } from "./activity.js";
import { h } from "./dom.js";

const KEY = "zino.v1.project";

export const project = () => sessionStorage.getItem(KEY) || "default";
export const projects = () => [...new Set(["default", project(), ...activity.channels.map((channel) => channel.project)])];

export function projectPicker(changed) {
  const onchange = ({ target }) => {
    sessionStorage.setItem(KEY, target.value.trim());
    target.value = project();
    changed();
  };
  return h("label.row", h("small", "Project"), h("input.project", { list: "projects", value: project(), maxlength: 200, onchange }),
    h("datalist", { id: "projects" }, projects().map((name) => h("option", name))));
}
