// The audit log, with denials standing out.

import { badge, segments, table } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { age, capital } from "../lib/format.js";
import { Region } from "../lib/region.js";
import { AUDIT, MANAGE, WRITE } from "../lib/session.js";
import { empty, needs } from "../lib/states.js";
import { pager } from "./health-lists.js";

const PAGE = 200;
const ENOUGH = 25;
const MOST_PAGES = 5;
const CHOICES = {
  calls: ["Calls", {}],
  denied: ["Denied", { outcome: "denied" }],
  failed: ["Failed", { outcome: "failure" }],
  writes: ["Writes", { action: WRITE, outcome: "success" }],
  access: ["Access", { action: MANAGE }],
  raw: ["Every record", {}],
};
const LISTS = ["workspaces", "tokens", "roles"];
const TONES = { denied: "bad", failure: "warn" };

export const auditLog = (session) =>
  new Region(
    ({ show, cursor }) => session.may(AUDIT) && load(session, choice(show), cursor),
    (page, { show, cursor }) =>
      page ? draw(session, page, choice(show), cursor) : needs(AUDIT, "Reading the audit log"),
  );

const choice = (show) => (Object.hasOwn(CHOICES, show) ? show : "calls");

/** Each call leaves an "allowed" record before its result, and looking at this page leaves reads. */
function isNoise({ outcome, trace_id, action, operation, details }) {
  const looking = ![WRITE, MANAGE].includes(action) || LISTS.includes(operation) || details.dry_run;
  return (
    outcome === "allowed" || (outcome === "success" && looking && trace_id.startsWith("inspector-"))
  );
}

async function load(session, show, cursor) {
  const records = [];
  const workspace = session.owner ? session.chosen : undefined;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const page = await session.run("audit", {
      ...CHOICES[show][1],
      workspace,
      limit: PAGE,
      cursor,
    });
    records.push(...page.items.filter((one) => show === "raw" || !isNoise(one)));
    cursor = page.next_cursor;
    if (!cursor || records.length >= ENOUGH) break;
  }
  return { records, next: cursor };
}

function draw(session, { records, next }, show, cursor) {
  const titles = Object.entries(CHOICES).map(([name, [title]]) => [name, title]);
  const row = (one) =>
    h(
      "tr",
      { class: one.outcome, title: `Trace ${one.trace_id}` },
      h("td", age(one.timestamp)),
      h("td", badge(capital(one.outcome), TONES[one.outcome])),
      h("td", h("bdi", one.workspace_id ? session.nameOf(one.workspace_id) : "Unknown")),
      h("td", h("code", one.operation)),
      h("td.muted", one.actor),
      h("td.muted.details", details(session, one)),
    );
  const note = show !== "raw" && h("span", "Without this page’s own reads");
  return [
    h(
      "header.slim",
      segments("Records", titles, show, (name) => ({ show: name, cursor: null })),
      note,
    ),
    records.length
      ? table(["When", "Outcome", "Workspace", "Operation", "Actor", "Details"], records.map(row))
      : empty(
          "check",
          next ? "None among the latest records" : "No such records",
          "Every call, and every refusal, is recorded here.",
        ),
    pager(cursor, next),
  ];
}

function details(session, { resource, details }) {
  const parts = Object.entries(details).filter(([name]) => name !== "memory_scope");
  const on = resource !== "all" && session.nameOf(session.label(resource));
  return [on, ...parts.map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`)]
    .filter(Boolean)
    .join(" · ");
}
