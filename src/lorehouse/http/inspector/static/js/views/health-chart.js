// Writes and recalls over time, as paired bars.

import { h } from "../lib/dom.js";
import { count, fullTime, number, percent } from "../lib/format.js";

const CLOCK = { hour: "numeric", minute: "2-digit" };
const DATE = { month: "short", day: "numeric" };

export const RANGES = {
  hour: { title: "60 minutes", step_minutes: 2, steps: 30, ticks: CLOCK },
  day: { title: "24 hours", step_minutes: 60, steps: 24, ticks: CLOCK },
  week: { title: "7 days", step_minutes: 360, steps: 28, ticks: DATE },
  month: { title: "30 days", step_minutes: 1440, steps: 30, ticks: DATE },
};
const TICK_EVERY = 4;

export function trafficChart(intervals, range, whose) {
  const most = Math.max(...intervals.flatMap((one) => [one.writes, one.recalls]));
  const top = roundUp(most);
  const tick = new Intl.DateTimeFormat(undefined, range.ticks);
  const column = (one, place) => {
    const counts = [
      count(one.writes, "write"),
      count(one.recalls, "recall"),
      count(one.denials, "denial"),
    ];
    const label = `From ${fullTime(one.start)}: ${counts.join(", ")}`;
    const bar = (name) =>
      h(`i.${name}`, { "--share": percent(one[name] / top), class: one[name] > 0 && "some" });
    return h(
      "li",
      { title: label, "aria-label": label, class: one.denials > 0 && "denied" },
      bar("writes"),
      bar("recalls"),
      place % TICK_EVERY === 1 && h("span.tick", tick.format(new Date(one.start))),
    );
  };
  return h(
    "figure.chart",
    h(
      ".axis",
      { "aria-hidden": "true" },
      [top, top / 2, 0].map((value) => h("span", number(value))),
    ),
    h("ol.plot", intervals.map(column)),
    !most && h("p.quiet-spell", "No writes or recalls in this time."),
    h(
      "figcaption",
      h("span.writes", "Writes"),
      h("span.recalls", "Recalls"),
      h("span.denials", "Denials"),
      h("small", `${whose}, without searches made here.`),
    ),
  );
}

/** A round number at or above `value`, whose half is whole. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 6, 8, 10].map((times) => times * unit).find((top) => top >= value);
}
