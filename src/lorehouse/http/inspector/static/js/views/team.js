// Team: the tree of workspaces, and who reads a chosen namespace.

import { attempt, badge, bind, card, heading, options } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { Region } from "../lib/region.js";
import { changing, route } from "../lib/route.js";
import { MANAGE } from "../lib/session.js";
import { needs } from "../lib/states.js";
import { addWorkspace, tokensCard } from "./team-access.js";

export default function teamView(session) {
  const manages = session.may(MANAGE);
  const picker = h("select", { "aria-label": "Who can read" });
  const sync = bind(picker, "ns");
  const region = new Region(
    (question) => load(session, question),
    (data) => draw(session, data),
  );
  const adding = {
    onclick: attempt(() => addWorkspace(session, route().params.member)),
    "aria-keyshortcuts": "n",
  };
  let listed;

  function update(params) {
    const places = manages ? session.managed : session.own;
    if (listed !== places)
      fill(picker, options(places.map((one) => [one.name, session.label(one.name)])));
    listed = places;
    const ns = params.ns ?? (session.own.find((one) => one.scope === "TEAM") ?? places[0])?.name;
    sync({ ns });
    region.ask({ ns, member: params.member ?? session.me.id });
  }

  return {
    element: h(
      ".view",
      heading(
        "Team",
        "Who is in the tree, and who can read what.",
        manages && h("button.primary", adding, icon("plus"), "Add workspace"),
      ),
      h("label.bar", h("span.muted", "Who can read"), picker),
      region.element,
    ),
    update,
    refresh(changed) {
      if (!changed.includes("workspaces")) return;
      update(route().params);
      region.refresh();
    },
  };
}

async function load(session, { ns, member }) {
  const manages = session.may(MANAGE);
  const [readers, tokens] = await Promise.all([
    session.run("readers", { namespace: ns ?? "LOCAL" }),
    manages && session.run("tokens", { workspace: member }),
  ]);
  // Only an admin is told the tree. Anyone else learns who shares a namespace with it.
  const workspaces = manages ? session.workspaces : readers;
  return { readers, tokens, workspaces, member };
}

function draw(session, { readers, tokens, workspaces, member }) {
  const reading = new Map(readers.map((one) => [one.id, one]));
  const ids = new Set(workspaces.map((one) => one.id));
  const below = Map.groupBy(workspaces, (one) => (ids.has(one.parent) ? one.parent : null));
  const branch = (id) =>
    below.has(id) &&
    h(
      "ul",
      below.get(id).map((one) => h("li", node(one, reading.get(one.id), member), branch(one.id))),
    );
  const summary = `${count(readers.length, "workspace")} can read it`;
  return h(
    ".split.even",
    card(tokens ? "Workspaces" : "Readers", h("span.muted", summary), h(".tree", branch(null))),
    tokens
      ? tokensCard(session, member, tokens)
      : h(".card", needs(MANAGE, "Seeing the whole tree and its tokens")),
  );
}

function node(workspace, reader, member) {
  const access = reader
    ? badge(reader.writes ? "Reads and writes" : "Reads", "good")
    : h("span.muted", "No access");
  const body = [
    h(
      "span.name",
      h("bdi", workspace.name),
      workspace.roles && h("small", workspace.roles.join(", ")),
    ),
    access,
  ];
  if (!workspace.roles) return h(".node.reads", body);
  const attributes = {
    ...changing({ member: workspace.id }),
    "data-row": true,
    "data-key": workspace.id,
  };
  return h(
    "a.node",
    { ...attributes, class: reader && "reads", "aria-current": workspace.id === member && "true" },
    body,
  );
}
