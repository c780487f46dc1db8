// Trades a token for a cookie, which scripts can't read.

import { get, post, remove } from "./api.js";
import { field, form } from "./controls.js";
import { fill, h } from "./dom.js";

const BEEN_HERE = "zino.v1.login";

/** Resolves to the user's name, after showing the form in `root` if need be. */
export async function logIn(root) {
  const session = localStorage.getItem(BEEN_HERE) && (await get("session").catch(() => null));
  if (session) return session.user;
  return new Promise((resolve) => {
    const token = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
    const problem = h("p.problem", { role: "alert" });
    const submit = async () => {
      try {
        const { user } = await post("session", { token: token.value.trim() });
        localStorage.setItem(BEEN_HERE, "yes");
        resolve(user);
      } catch (error) {
        problem.textContent = error.message;
      }
    };
    fill(root, h("main.login", form("card.stack", submit,
      h("h1.brand", h("img", { src: "/static/icon.svg", alt: "" }), "ZINO"),
      h("p.muted", "To get a token, run this on ZINO's machine:"),
      h("pre", "zino-cli token create web"),
      field("Token", token), problem, h("button.primary", "Log in"))));
    token.focus();
  });
}

export async function logOut() {
  await remove("session");
  localStorage.removeItem(BEEN_HERE);
  sessionStorage.clear();
  location.replace("/");
}
