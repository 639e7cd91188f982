// What an admin does in Team: add a workspace, and issue or revoke its tokens.

import { badge, card, changed, copyButton, field, options } from "../lib/controls.js";
import { dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { age } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { go, href } from "../lib/route.js";
import { empty } from "../lib/states.js";

const LIVES = [
  ["", "Never"],
  ["7", "In 7 days"],
  ["30", "In 30 days"],
  ["365", "In a year"],
];

export async function addWorkspace(session, parent = session.me.id) {
  const roles = await session.run("roles");
  const parents = session.workspaces.map((one) => [one.id, one.name]);
  if (session.owner) parents.push(["", "Nobody: a new root"]);
  dialog({
    title: "Add a workspace",
    action: "Add",
    body: [
      field(
        "Name",
        h("input", { name: "name", required: true, autofocus: true, autocomplete: "off" }),
      ),
      h(
        ".pair",
        field("Under", h("select", { name: "parent" }, options(parents, parent))),
        field(
          "Role",
          h(
            "select",
            { name: "role" },
            options(
              roles.map(({ name }) => [name, name]),
              "operator",
            ),
          ),
        ),
      ),
    ],
    async submit(values) {
      const added = await session.run("add_workspace", {
        ...values,
        parent: values.parent || null,
      });
      go(href({ member: added.id }));
      reveal(added.name, added.token);
    },
  });
}

export function tokensCard(session, workspace, tokens) {
  const name = session.nameOf(workspace);
  return card(
    `Tokens of ${name}`,
    h(
      "button",
      { onclick: () => issue(session, workspace), "data-key": "issue" },
      icon("plus"),
      "Issue token",
    ),
    tokens.length
      ? h(
          "ul.rows",
          tokens.toReversed().map((token) => drawToken(session, token)),
        )
      : empty("lock", "No tokens", "An agent needs one to reach this workspace through a server."),
  );
}

function drawToken(session, token) {
  const expired = token.expires_at && new Date(token.expires_at) <= Date.now();
  const ended = token.revoked_at ? "Revoked" : expired && "Expired";
  const facts = h(
    ".meta",
    h("code", token.id),
    h("span", "issued ", age(token.created_at)),
    token.expires_at && !ended && h("span", "expires ", age(token.expires_at)),
  );
  const end = ended
    ? badge(ended)
    : h("button.wary", { onclick: () => revoke(session, token) }, "Revoke");
  return h("li.row.line", h("div", h("p.words", token.label ?? "No label"), facts), end);
}

function issue(session, workspace) {
  dialog({
    title: `Issue a token for ${session.nameOf(workspace)}`,
    action: "Issue",
    body: h(
      ".pair",
      field(
        "Label",
        h("input", { name: "label", autofocus: true, placeholder: "Where it will be used" }),
      ),
      field("Expires", h("select", { name: "days" }, options(LIVES))),
    ),
    async submit({ label, days }) {
      const expires_at = days ? new Date(Date.now() + days * 86_400_000) : null;
      const issued = await session.run("issue_token", {
        workspace,
        label: label.trim() || null,
        expires_at,
      });
      reveal(session.nameOf(workspace), issued.token);
    },
  });
}

function reveal(name, token) {
  changed();
  const help = h(
    "p.muted",
    "Copy it now. The store keeps only its hash, so it cannot be shown again.",
  );
  dialog({
    title: `The token of ${name}`,
    body: [help, h(".secret", h("code", token), copyButton("Copy the token", token))],
  });
}

function revoke(session, token) {
  dialog({
    title: "Revoke this token?",
    action: "Revoke",
    danger: true,
    body: h(
      "p",
      "Whatever uses ",
      h("strong", token.label ?? token.id),
      " is refused from its next call on. This cannot be undone.",
    ),
    async submit() {
      await session.run("revoke_token", { id: token.id });
      changed("Revoked");
    },
  });
}
