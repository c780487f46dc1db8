// A channel: its history, the turns that run in it, and the composer.

import { activity, channelLink, refresh, within } from "../activity.js";
import { get, getIfAllowed, path, post } from "../api.js";
import { button, iconButton } from "../controls.js";
import { fill, h } from "../dom.js";
import { available } from "../markdown.js";
import { approvals } from "./approval.js";
import { Composer } from "./composer.js";
import { Turn } from "./turn.js";
import { showFiles, showMenu } from "./workspace.js";

const PAGE = 40;
const MAX_HISTORY = 1000;
const STARTERS = ["What can you do?", "What do you remember about me?", "Write a script that finds duplicate files"];

/** A free name, from the message's first words. */
function nameFor(message) {
  const words = message.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["chat"];
  const stem = [...words.slice(0, 5).join("-")].slice(0, 40).join("");
  const taken = new Set([...activity.channels, ...activity.turns].map((known) => known.channel_id));
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`;
  return name;
}

/** The user's settings as a turn's fields. The agent and the history are for a new channel only. */
async function preferred(fresh) {
  const { agent, history, model, mode, temperature, rules, instructions } = await getIfAllowed("preferences");
  const named = instructions?.trim() ? [{ name: "Settings", text: instructions }] : [];
  return { model, mode, temperature, rules, instructions: named, ...(fresh && { agent, history }) };
}

function start(ask, files) {
  if (!files.length) return post("turns", ask);
  const parts = new FormData();
  parts.append("turn", JSON.stringify({ ...ask, attachments: files.map((file) => file.name) }));
  for (const file of files) parts.append("file", file);
  return post("turns", parts);
}

/** Keeps the end in view as it grows, unless the user has scrolled up. Returns a way back there. */
function stickToEnd(scroller, content, signal) {
  let [stuck, top] = [true, 0];
  const follow = () => stuck && (scroller.scrollTop = scroller.scrollHeight);
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
    [stuck, top] = [atEnd || (stuck && scroller.scrollTop >= top), scroller.scrollTop];
  });
  scroller.addEventListener("click", (event) => event.target.closest("summary") && (stuck = false));
  const observer = new ResizeObserver(follow);
  for (const element of [scroller, content]) observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return () => ((stuck = true), follow());
}

export async function chat({ argument: channel, title, tools, body, signal }) {
  const turns = new Map();
  const list = h("div.turns");
  const cards = approvals((approval) => within(approval.channel_id ?? "", channel), signal);
  const earlier = button("Show earlier turns", () => recall(Math.min(MAX_HISTORY, turns.size + 5 * PAGE)), "quiet");
  const column = h("div.column", earlier, list, cards);
  const scroller = h("section.transcript", { "aria-label": "Conversation", tabindex: 0 }, column);
  const toEnd = stickToEnd(scroller, column, signal);
  const running = () => [...turns.values()].find((turn) => !turn.ended);
  const composer = new Composer(channel, send, () => post(path`turns/${running().id}/cancel`));
  const about = () => activity.channels.find((known) => known.channel_id === channel);
  let queue = Promise.resolve();
  let recalled = null;

  function showTitle() {
    title(channel || "New chat");
    fill(tools, channel && [button("Files", () => showFiles(channel), "quiet"), iconButton("more", "Channel menu", () => showMenu(channel))]);
  }

  // A channel's turns run in order, so one stream is enough; a browser allows only six.
  function follow(begun) {
    if (turns.has(begun.turn_id)) return;
    const turn = new Turn(channel, begun);
    turns.set(turn.id, turn);
    column.querySelector(".welcome")?.remove();
    list.append(turn.element);
    composer.running = true;
    queue = queue.then(async () => {
      const { renamed_to } = await turn.follow(signal);
      if (renamed_to) location.replace(channelLink(renamed_to));
      composer.running = Boolean(running());
      refresh();
    });
  }

  async function recall(limit) {
    recalled = about().last_used;
    const history = await get(path`channels/${channel}/history`, { limit });
    let previous = null;
    for (const past of history.turns) {
      if (!turns.has(past.turn_id) && (past.stop_reason || past.error)) {
        const turn = new Turn(channel, past);
        turn.recall(past);
        turns.set(turn.id, turn);
        if (previous) previous.element.after(turn.element);
        else list.prepend(turn.element);
      }
      previous = turns.get(past.turn_id) ?? previous;
    }
    if (turns.size) column.querySelector(".welcome")?.remove();
    earlier.hidden = turns.size >= Math.min(MAX_HISTORY, about()?.turns ?? 0) || history.turns.length < limit;
  }

  async function catchUp() {
    if (about() && about().last_used !== recalled && !running()) await recall(Math.min(MAX_HISTORY, Math.max(PAGE, turns.size + 5)));
    for (const turn of activity.turns) if (channel && turn.channel_id === channel) follow(turn);
  }

  async function send(ask, files) {
    const turn = running();
    if (turn && !files.length) {
      const steered = await post(path`turns/${turn.id}/steer`, { text: ask.message }).catch((error) => {
        if (error.code !== "not_found") throw error;
      });
      if (steered) return turn.steered(ask.message), toEnd();
    }
    if (!channel) await refresh();
    const channel_id = channel || nameFor(ask.message);
    const { turn_id } = await start({ ...(await preferred(!turns.size)), ...ask, channel_id, approvals: "wait" }, files);
    if (signal.aborted) return;
    if (!channel) {
      channel = channel_id;
      history.replaceState(null, "", channelLink(channel));
      sessionStorage.removeItem(composer.draft);
      composer.draft += channel;
      composer.project.remove();
      showTitle();
    }
    // The daemon's copy of the message names the attachments' places.
    if (files.length) await refresh(false);
    const stored = files.length && activity.turns.find((begun) => begun.turn_id === turn_id && begun.message.startsWith(ask.message));
    follow(stored || { turn_id, message: [ask.message, ...files.map((file) => `Attached: ${file.name}`)].join("\n") });
    toEnd();
    refresh(false);
  }

  showTitle();
  earlier.hidden = true;
  body.classList.add("chat");
  body.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  body.addEventListener("drop", (event) => {
    if (event.dataTransfer.files.length) event.preventDefault();
    composer.attach(event.dataTransfer.files);
  });
  const plain = !available && h("small", "To see Markdown here, install libjs-marked and node-dompurify on the server.");
  fill(body, scroller, h("div.column.dock", composer.element, plain));
  if (!matchMedia("(pointer: coarse)").matches) composer.text.focus();
  if (channel) await refresh();
  await catchUp();
  if (!turns.size) {
    column.prepend(h("div.welcome.stack", h("h2", "What shall we do?"),
      h("div.row.wrap", STARTERS.map((text) => button(text, () => composer.suggest(text))))));
  }
  activity.addEventListener("change", () => catchUp().catch(() => (recalled = null)), { signal });
}
