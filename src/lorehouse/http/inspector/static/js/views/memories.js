// Memories: the newest, or those that a search finds.

import { bind, heading, searchBox } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { Region } from "../lib/region.js";
import { changing, href, route } from "../lib/route.js";
import { WRITE } from "../lib/session.js";
import { empty } from "../lib/states.js";
import { asArguments, clearing, filterBar, FILTERS, isFiltered } from "../memory/filters.js";
import { add } from "../memory/forms.js";
import { memoryRow, RELEVANT } from "../memory/row.js";

const PAGE = 50;
const DEEPEST_SEARCH = 1_000;
const warmed = new WeakSet();
const begun = new WeakMap();

const questionOf = (params) => ({
  ...Object.fromEntries([...FILTERS, "page"].map((name) => [name, params[name]])),
  q: params.q?.trim(),
});

/** Ask for the first list before there is a page to draw it in. Gives whether it did. */
export function askAhead(session, { view, params }) {
  if (view && view !== "memories") return false;
  const question = questionOf(params);
  const answer = load(session, question);
  answer.catch(() => {}); // The list shows the failure, once it takes this answer.
  begun.set(session, { asked: JSON.stringify(question), answer });
  return true;
}

function takeOrLoad(session, question) {
  const early = begun.get(session);
  begun.delete(session);
  return early?.asked === JSON.stringify(question) ? early.answer : load(session, question);
}

export default function memoriesView(session) {
  const [box, input] = searchBox("Search memories", "Search by meaning or by words");
  const syncQuery = bind(input, "q", ["page"]);
  const filters = filterBar(session);
  const list = new Region(
    (question) => takeOrLoad(session, question),
    (page, question) => {
      filters.learn(page.items);
      return page.items.length ? drawPage(session, page, question) : nothing(session, question);
    },
  );
  const about = session.all
    ? "Everything that your agents remember."
    : `Everything that ${session.me.name} can recall.`;
  const adding = { onclick: () => add(session, route().params.ns), "aria-keyshortcuts": "n" };
  const newButton = session.may(WRITE) && h("button.primary", adding, icon("plus"), "New memory");

  return {
    element: h(".view", heading("Memories", about, newButton), box, filters.element, list.element),
    async update(params) {
      syncQuery(params);
      filters.update(params);
      await list.ask(questionOf(params));
      if (!params.q && list.element.querySelector(".row")) warmUp(session);
    },
    refresh(changed) {
      filters.update(route().params);
      if (changed.includes("memories")) list.refresh();
    },
  };
}

/** A server loads its model and its index on the first search, so have that done before one is typed. */
function warmUp(session) {
  if (warmed.has(session)) return;
  warmed.add(session);
  // Nobody waits for this answer. A real search would fail alike, and show why.
  session.read("recall", { query: "memory", limit: 1 }).catch(console.warn);
}

/** `page` is the trail of cursors that led here, so that a link can go back as well as on. */
const trailOf = (question) => question.page?.split(".") ?? [];

async function load(session, question) {
  const trail = trailOf(question);
  const filters = asArguments(question);
  if (!question.q) {
    const order = question.session ? "oldest" : "newest";
    return session.read("list", { ...filters, order, limit: PAGE, cursor: trail.at(-1) });
  }
  const end = PAGE * (trail.length + 1);
  const hits = await session.read("recall", {
    ...filters,
    query: question.q,
    limit: Math.min(end + 1, DEEPEST_SEARCH),
  });
  return { items: hits.slice(end - PAGE, end), next_cursor: hits.length > end ? `${end}` : null };
}

function drawPage(session, { items, next_cursor }, question) {
  const { q } = question;
  const trail = trailOf(question);
  const first = PAGE * trail.length + 1;
  const rows = (list) =>
    h(
      "ul.rows.memories",
      list.map((memory) => memoryRow(session, memory, q)),
    );
  // A ranking always has a winner, so say where the real matches end.
  const close = q ? items.findLastIndex((hit) => hit.relevance >= RELEVANT) + 1 : items.length;
  // Scores are one workspace's. Of all workspaces, take one that reads the best hit.
  const ws = session.all ? session.known.get(items[0].namespace)?.lead : session.chosen;
  const order = q
    ? "Best match first"
    : question.session
      ? "Oldest first"
      : "Pinned first, then newest";
  const turn = (label, pages) =>
    pages
      ? h("a.button", { ...changing({ page: pages.join(".") }), "data-key": label }, label)
      : h("button", { disabled: true }, label);
  return [
    h(
      ".card",
      h(
        "header.slim",
        h("span", order),
        q && h("a", { href: href({ q, ws }, "why") }, "Why these hits?"),
      ),
      close > 0 && rows(items.slice(0, close)),
      close < items.length && [
        h(
          "p.divider",
          close || trail.length
            ? "Only loosely related"
            : "Nothing matches closely. These are the nearest.",
        ),
        h(".loose", rows(items.slice(close))),
      ],
    ),
    h(
      "nav.pager",
      {
        "aria-label": "Pages",
        onclick: (event) => event.target.href && event.target.closest("main")?.scrollTo(0, 0),
      },
      h("span.muted", `${number(first)}–${number(first + items.length - 1)}`),
      turn("Previous", trail.length > 0 && trail.slice(0, -1)),
      turn("Next", next_cursor && [...trail, next_cursor]),
    ),
  ];
}

function nothing(session, question) {
  const state = (...parts) => h(".card", empty(...parts));
  if (question.page)
    return state(
      "memories",
      "This page is empty now",
      h("a.button", changing({ page: null }), "First page"),
    );
  if (isFiltered(question)) {
    const help = "Speakers and tags must match exactly.";
    return state(
      "filter",
      "No memories pass these filters",
      help,
      h("a.button", clearing(), "Clear the filters"),
    );
  }
  if (question.q)
    return state("search", "Nothing was found", "Try other words, or another workspace.");
  if (!session.may(WRITE))
    return state(
      "memories",
      "No memories yet",
      "What this workspace’s team shares will appear here.",
    );
  return state(
    "memories",
    "No memories yet",
    "Add one here, connect a coding agent, or import what you have. New ones appear as they are written.",
    h(
      "pre",
      'lorehouse remember "We deploy on Thursdays."\nlorehouse connect claude-code\nlorehouse import notes/',
    ),
  );
}
