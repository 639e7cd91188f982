// Health: the totals and the traffic, above the feed, the audit log, the jobs and the skills.

import { card, heading, segments } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { count, number, sentence } from "../lib/format.js";
import { Region } from "../lib/region.js";
import { changing } from "../lib/route.js";
import { auditLog } from "./health-audit.js";
import { RANGES, trafficChart } from "./health-chart.js";
import { activityFeed, jobQueue, skillList } from "./health-lists.js";

// Each read is audited, so a busy store is read again at this pace and no faster.
const CALM = 5_000;
const WHOSE = {
  workspace: "This workspace’s calls",
  tree: "The whole tree’s calls",
  store: "Every workspace’s calls",
};
const TABS = {
  activity: { title: "Activity", make: activityFeed, follows: ["activity", "memories"] },
  audit: { title: "Audit log", make: auditLog, follows: ["traffic", "workspaces"] },
  jobs: { title: "Jobs", make: jobQueue, follows: ["jobs"] },
  skills: { title: "Skill candidates", make: skillList, follows: ["memories"] },
};

export default function healthView(session) {
  const overview = new Region((question) => load(session, question), draw);
  const [tabs, body] = [h("div"), h(".card")];
  const element = h(
    ".view",
    heading("Health", "What the agents are doing, and what needs you."),
    overview.element,
    tabs,
    body,
  );
  const waiting = new Set();
  let tab, region, resting;

  function catchUp() {
    resting = waiting.size > 0 && element.isConnected && setTimeout(catchUp, CALM);
    if (!resting) return;
    overview.refresh();
    if (TABS[tab].follows.some((part) => waiting.has(part))) region.refresh();
    waiting.clear();
  }

  return {
    element,
    update(params) {
      const wanted = Object.hasOwn(TABS, params.tab) ? params.tab : "activity";
      if (wanted !== tab) {
        [tab, region] = [wanted, TABS[wanted].make(session)];
        const titles = Object.entries(TABS).map(([name, { title }]) => [name, title]);
        fill(
          tabs,
          segments("Details", titles, tab, (name) => ({ tab: name, show: null, cursor: null })),
        );
        fill(body, region.element);
      }
      overview.ask({ range: Object.hasOwn(RANGES, params.range) ? params.range : "day" });
      region.ask({ show: params.show, cursor: params.cursor });
    },
    refresh(changed) {
      for (const part of changed) waiting.add(part);
      if (!resting) catchUp();
    },
  };
}

async function load(session, { range }) {
  const { step_minutes, steps } = RANGES[range];
  const utc_offset_minutes = -new Date().getTimezoneOffset();
  const [status, traffic] = await Promise.all([
    session.read("status"),
    session.read("traffic", { step_minutes, steps, utc_offset_minutes }),
  ]);
  return { status, traffic };
}

function draw({ status, traffic }, { range }) {
  const total = (name) => traffic.intervals.reduce((sum, one) => sum + one[name], 0);
  const tile = (label, value, note, trouble) =>
    h(
      trouble ? "a.tile.bad" : ".tile",
      trouble ? changing({ ...trouble, cursor: null }) : {},
      h("span", label),
      h("strong", number(value)),
      h("small", note),
    );
  const period = `past ${RANGES[range].title}`;
  const failed = status.failed_jobs.length;
  const ranges = Object.entries(RANGES).map(([name, { title }]) => [name, title]);
  return h(
    ".stack",
    status.warnings.map((warning) => h("p.note.warn", sentence(warning))),
    h(
      ".tiles",
      tile(
        "Memories",
        status.memories,
        status.unembedded ? `${number(status.unembedded)} to embed` : "all embedded",
      ),
      tile("Writes", total("writes"), period),
      tile("Recalls", total("recalls"), period),
      tile(
        "Denials",
        total("denials"),
        period,
        total("denials") > 0 && { tab: "audit", show: "denied" },
      ),
      tile("Jobs waiting", status.pending_jobs, "in the backlog"),
      tile(
        "Jobs failed",
        failed,
        failed ? "to look into" : "none to retry",
        failed > 0 && { tab: "jobs" },
      ),
    ),
    card(
      "Writes and recalls",
      segments("Range", ranges, range, (name) => ({ range: name })),
      trafficChart(traffic.intervals, RANGES[range], WHOSE[traffic.span]),
    ),
    h(
      "p.colophon",
      [
        `Lorehouse ${status.version}`,
        status.model,
        count(status.namespaces.length, "namespace"),
        status.store,
      ]
        .filter(Boolean)
        .join(" · "),
    ),
  );
}
