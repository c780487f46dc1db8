// The user's own settings, policy rules and grants.

import { get, post, put, remove } from "../api.js";
import { badge, button, field, form, iconButton, select, toast } from "../controls.js";
import { h } from "../dom.js";
import { joined, when } from "../format.js";
import { entry, list, page, panel } from "./panel.js";

const MODES = [["ask", "Ask me"], ["edits", "Allow edits, ask about the rest"], ["never", "Deny without asking"], ["bypass", "Allow, if I may bypass"]];

/** The record is replaced whole, so it is read again first. */
async function change(fields) {
  const old = await get("preferences");
  await put("preferences", { ...old, ...fields(old) });
}

function appearance() {
  const root = document.documentElement;
  const onchange = ({ target }) => localStorage.setItem("zino.v1.theme", (root.dataset.theme = target.value));
  return panel("This browser", "", async () =>
    field("Theme", select({ onchange }, [["system", "As the system"], ["light", "Light"], ["dark", "Dark"]], root.dataset.theme)));
}

function chats() {
  const save = async ({ agent, model, mode, history, temperature, instructions = "" }) => {
    await change(() => ({ agent, model, mode, history, instructions, temperature: temperature && Number(temperature) }));
    toast("Saved.");
  };
  return panel("Chats", "Sent with each message from this page, in any browser.", async () => {
    const [own, { roles }, { models }] = await Promise.all([get("preferences"), get("agents"), get("providers")]);
    const choice = (name, options) => {
      const gone = own[name] && !options.flat().includes(own[name]) ? [own[name]] : [];
      return select({ name }, [["", "ZINO's default"], ...options, ...gone], own[name]);
    };
    return form("stack", save,
      h("div.fields",
        field("Agent for new chats", choice("agent", roles.map((role) => role.name))),
        field("Model", choice("model", models.map((model) => model.alias))),
        field("Calls that need approval", choice("mode", MODES)),
        field("History in new chats", choice("history", ["summaries", "window", "buffer"])),
        field("Temperature", h("input", { name: "temperature", type: "number", min: 0, max: 2, step: "any", value: own.temperature }))),
      field("Instructions", h("textarea", { name: "instructions", rows: 4, maxlength: 20000 }, own.instructions)),
      h("div", h("button.primary", "Save")));
  });
}

const pattern = (name, label) => h("input.grow", { name, required: true, placeholder: label, "aria-label": label });

function limits() {
  const changeRules = (next) => change((old) => ({ rules: next(old.rules) })).then(card.reload);
  const add = ({ action, kind, subject }, element) => changeRules((rules) => [...rules, { action, [kind]: [subject] }]).then(() => element.reset());
  const described = (rule) => Object.entries(rule).filter(([, value]) => Array.isArray(value) && value.length).map(([kind, values]) => `${kind} ${values.join(", ")}`);
  const card = panel("Your limits", "They narrow the machine's policy for messages from this page.", async () => {
    const { rules: own, warnings } = await get("preferences");
    const doubts = (index) => warnings.filter((text) => text.startsWith(`rules[${index}]`)).map((text) => text.replace(/^\S+ /, ""));
    return list(own, "None.", (rule, index) => [
      badge(rule.action, rule.action === "deny" ? "bad" : "warn"), entry(joined(...described(rule)) || "everything", joined(...doubts(index))),
      iconButton("close", `Remove limit ${index + 1}`, () => changeRules((rules) => rules.filter((other) => JSON.stringify(other) !== JSON.stringify(rule))))]);
  }, form("row.wrap", add, select({ name: "action", "aria-label": "Action" }, ["ask", "deny"]),
    select({ name: "kind", "aria-label": "Applies to" }, ["tool", "host", "path", "mail"]), pattern("subject", "A name or pattern"), h("button", "Add")));
  return card;
}

function grants() {
  const add = (grant, element) => post("grants", grant).then(() => (element.reset(), card.reload()));
  const card = panel("Grants", "What you have approved for more than once.", async () =>
    list((await get("grants")).grants, "None.", (grant) => [
      entry(grant.described, joined(grant.channel_id && `in ${grant.channel_id}`, grant.job && `in the job ${grant.job}`, grant.expires ? `ends ${when(grant.expires)}` : "until revoked")),
      button("Revoke", () => remove(`grants/${grant.grant_id}`).then(card.reload), "danger")]),
  form("row.wrap", add, select({ name: "kind", "aria-label": "Kind of grant" }, ["host", "path", "mail"]), pattern("subject", "What to allow"), h("button", "Grant")));
  return card;
}

export default function settings({ title, body }) {
  title("Settings");
  page(body, appearance(), chats(), limits(), grants());
}
