// Buffers: each resource's keys, how full they are, and the messages under one.

import { badge, card, heading, meter, oneWorkspace } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { age, count, number, percent } from "../lib/format.js";
import { Region } from "../lib/region.js";
import { changing } from "../lib/route.js";
import { empty } from "../lib/states.js";

const KEYS = 200;
const MESSAGES = 100;
const NEARLY_FULL = 0.8;

export default function buffersView(session) {
  const region = new Region((question) => load(session, question), draw);
  return {
    element: h(
      ".view",
      heading("Buffers", "The windows of recent messages that agents keep, by key."),
      oneWorkspace(session, "Each workspace has its own buffers."),
      region.element,
    ),
    update: ({ resource, key, from }) => region.ask({ resource, key, from }),
    refresh: (changed) => changed.includes("buffers") && region.refresh(),
  };
}

async function load(session, { resource, key, from }) {
  const buffers = await session.run("buffers", { limit: KEYS });
  const first = buffers.find((one) => one.keys.length);
  const chosen =
    resource && key ? { resource, key } : first && { resource: first.id, key: first.keys[0].key };
  const offset = Number(from ?? 0);
  const read = chosen && (await session.run("buffer_read", { ...chosen, offset, limit: MESSAGES }));
  return { buffers, chosen, read, offset };
}

function draw({ buffers, chosen, read, offset }) {
  if (!buffers.length) {
    const help =
      "A buffer keeps an agent’s latest messages within a limit. Workflows and the library’s buffer_define make them.";
    return h(".card", empty("buffers", "No buffers yet", help));
  }
  const messages = read
    ? drawMessages(chosen, read, offset)
    : h(".card", empty("buffers", "No messages yet", "A key appears with its first message."));
  return h(
    ".split.wide",
    h(
      ".stack",
      buffers.map((buffer) => drawBuffer(buffer, chosen)),
    ),
    messages,
  );
}

function drawBuffer(buffer, chosen) {
  const { id, definition, keys, key_count } = buffer;
  const unlisted = key_count - keys.length;
  return card(
    id,
    badge(definition.flushing.type.replaceAll("_", " ")),
    definition.description && h("p.divider", definition.description),
    h(
      "ul.rows",
      keys.map((one) => drawKey(buffer, one, chosen?.resource === id && chosen.key === one.key)),
    ),
    !keys.length && h("p.padded.muted", "No keys yet."),
    unlisted > 0 && h("p.divider", `And ${count(unlisted, "older key")}.`),
  );
}

function drawKey(buffer, one, current) {
  const against = (used, limit, unit) =>
    limit ? `${number(used)} of ${count(limit, unit)}` : count(used, unit);
  const attributes = {
    ...changing({ resource: buffer.id, key: one.key, from: null }),
    "data-row": true,
    "data-key": `${buffer.id} ${one.key}`,
  };
  return h(
    "li",
    h(
      "a.row",
      { ...attributes, "aria-current": current && "true" },
      h(".line", h("code", one.key), h("span.muted", percent(one.fullness))),
      meter(one.fullness, "How full", one.fullness >= NEARLY_FULL && "warn"),
      h(
        ".meta",
        h("span", against(one.message_count, buffer.message_limit, "message")),
        h("span", against(one.token_count, buffer.token_limit, "token")),
        one.archived > 0 && h("span", `${number(one.archived)} archived`),
        one.expires_at && h("span", "expires ", age(one.expires_at)),
      ),
    ),
  );
}

function drawMessages(chosen, { key, messages, total_count, has_more }, offset) {
  const message = (one) =>
    h(
      "li.row",
      h(
        ".meta",
        h("span.speaker", one.role),
        h("span.ends", h("span", count(one.tokens, "token")), age(one.at)),
      ),
      h("p.words.whole", { dir: "auto" }, one.content),
    );
  const turn = (label, from) => h("a.button", changing({ ...chosen, from }), label);
  return card(
    key,
    h("span.muted", `${count(total_count, "message")}, oldest first`),
    messages.length
      ? h("ol.rows", messages.map(message))
      : empty("buffers", "No messages here", "They were flushed or cleared, or have expired."),
    (offset > 0 || has_more) &&
      h(
        ".pager.padded",
        offset > 0 && turn("Earlier", Math.max(0, offset - MESSAGES)),
        has_more && turn("Later", offset + MESSAGES),
      ),
  );
}
