// Logs in, and shows the view that the address names.

import { activity, refresh, watch } from "./activity.js";
import { chat } from "./chat/chat.js";
import { button, iconButton } from "./controls.js";
import { fill, h } from "./dom.js";
import { logIn } from "./login.js";
import { drawer, sidebar } from "./sidebar.js";

const VIEWS = ["memory", "knowledge", "jobs", "usage", "health", "settings", "search"];

const root = document.getElementById("app");
const user = await logIn(root);
const session = new AbortController();
addEventListener("loggedout", () => location.reload(), { once: true });
addEventListener("pagehide", (event) => event.persisted || session.abort());
await refresh();

const main = h("main");
const heading = h("h1.grow.clipped", { tabindex: -1 });
const banner = h("p.banner", { role: "status" });
const skip = button("Skip to the content", () => (main.querySelector("textarea") ?? heading).focus(), "skip");
fill(root, skip, sidebar(user, session.signal), main);

function showState() {
  const waiting = activity.approvals.length;
  document.title = `${waiting ? `(${waiting}) ` : ""}${heading.textContent} · ZINO`;
  banner.textContent = activity.problem ? `${activity.problem} Trying again…` : "";
}

let leaving;
async function route() {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const [, name, argument = ""] = location.hash.split("/");
  const [tools, body] = [h("div.row"), h("div.body")];
  const title = (text) => signal.aborted || ((heading.textContent = text), showState());
  const menu = h("span.narrow", iconButton("menu", "Menu", () => drawer(true)));
  fill(main, h("header.top", menu, heading, tools), banner, body);
  drawer(false);
  for (const box of document.querySelectorAll("dialog")) box.close();
  heading.focus();
  try {
    const view = VIEWS.includes(name) ? (await import(`./views/${name}.js`)).default : chat;
    await view({ argument: decodeURIComponent(argument), user, title, tools, body, signal });
  } catch (error) {
    fill(body, h("div.page.stack", h("p.problem", { role: "alert" }, error.message), h("div", button("Try again", route))));
  }
}

activity.addEventListener("change", showState);
addEventListener("hashchange", route);
route();
watch(session.signal);
