// The dialogs about a channel: its files, a turn's changes, and renaming, forking and deleting it.

import { activity, channelLink, refresh } from "../activity.js";
import { fileUrl, get, path, post, remove } from "../api.js";
import { ask, badge, button, dialog, field, toast } from "../controls.js";
import { h } from "../dom.js";
import { bytes, count } from "../format.js";
import { isPicture, picture } from "../markdown.js";
import { diff } from "./diff.js";

const MAX_PREVIEWS = 24;

export async function showFiles(channel) {
  const listing = await get(path`channels/${channel}/files`);
  const files = listing.files.filter((file) => file.kind === "file");
  const pictures = files.filter((file) => isPicture(file.path)).slice(0, MAX_PREVIEWS);
  dialog("Files",
    h("div.gallery", pictures.map((file) => picture(channel, file.path))),
    h("ul.list", files.map((file) => h("li",
      h("a.grow", { href: fileUrl(channel, file.path), download: file.path.split("/").at(-1) }, file.path), h("small", bytes(file.size))))),
    !files.length && h("p.muted", "The workspace is empty."),
    listing.truncated && h("p.muted", "There are more than can be listed."));
}

export async function showChanges(channel, turn_id) {
  const { changes, truncated } = await get(path`channels/${channel}/diff`, { turn_id })
    .catch((error) => (error.code === "not_found" ? { changes: [] } : Promise.reject(error)));
  if (!changes.length) return toast("This turn changed no file, or its changes were undone or have expired.");
  const undo = async (force) => {
    try {
      const undone = await post(path`channels/${channel}/undo`, { turn_id, force });
      box.close();
      const rest = undone.not_reverted?.length ? ` Not saved, so still changed: ${undone.not_reverted.slice(0, 20).join(", ")}.` : "";
      toast(`Undid the changes to ${count(undone.changes.length, "file")}.${rest}`);
    } catch (error) {
      if (error.code !== "conflict" || force) throw error;
      box.close();
      ask("Undo anyway?", "Undo", () => undo(true), h("p", error.message));
    }
  };
  const box = dialog("Changes", h("div.stack",
    changes.map((change) => [h("div.row", h("strong", change.path), badge(change.change)), change.diff && diff(change.diff)]),
    truncated && h("p.muted", "There are more than can be shown."),
    h("div.row.end", button("Undo these changes", () => undo(false), "danger"))));
}

function askName(verb, value, action) {
  const submit = async ({ to }) => {
    await action(to);
    await refresh();
    location.hash = channelLink(to);
  };
  ask(`${verb} the channel`, verb, submit, field("New name", h("input", { name: "to", value, required: true, maxlength: 200 })));
}

export const fork = (channel, turn_id) =>
  askName("Fork", `${channel}-fork`, (to) => post(path`channels/${channel}/fork`, { to, turn_id }));

export function showMenu(channel) {
  const about = activity.channels.find((known) => known.channel_id === channel) ?? {};
  const item = (label, action, kind) => button(label, () => (box.close(), action()), kind);
  const erase = async () => {
    await remove(path`channels/${channel}`);
    await refresh();
    location.hash = "#/";
  };
  const box = dialog(channel, h("div.stack",
    about.project && h("p.muted", `${count(about.turns, "turn")} in the project ${about.project}.`),
    about.marked && [
      h("p.notice", `It holds outside content (${about.marked}), so ZINO asks before more of its calls.`),
      item("Clear the mark", () => post(path`channels/${channel}/unmark`).then(() => refresh()))],
    h("div.row.wrap",
      item("Rename", () => askName("Rename", channel, (to) => post(path`channels/${channel}/rename`, { to }))),
      item("Fork", () => fork(channel)),
      item("Delete", () => ask("Delete the channel?", "Delete", erase, h("p", `This erases all of ${channel}, with its files.`)), "danger"))));
}
