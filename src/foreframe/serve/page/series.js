// Forecasts of series: the list to find one in, and the chosen one's answer and chart.

import { drawChart } from "./chart.js";
import { button, byId, element } from "./dom.js";
import { capital, chance, duration, levelsInWords, number, timeInWords, wallOf } from "./words.js";

const PAGE = 100; // rows that the list shows at first
const STATUSES = {
  alarm: ["worse", "Past the level"],
  silent: ["unsure", "Silent"],
  stuck: ["unsure", "Stuck"],
  abnormal: ["unsure", "Unusual"],
};
const [search, list] = ["search", "list"].map(byId);
let facts = null;
let chosen = null;
let picked = null; // the label of the series that a person chose, which outlasts a new forecast

export const chosenSeries = () => chosen;

export function forgetSeries() {
  search.value = "";
  picked = null;
}

export function showSeries(given) {
  facts = given;
  chosen = facts.series.find((one) => one.label === picked) ?? matches().find((one) => one.is_made) ?? facts.series[0];
  byId("finder").hidden = facts.series.length === 1;
  showList();
  showChosen();
}

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function matches() {
  const words = folded(search.value).split(/\s+/);
  return facts.series.filter((one) => words.every((word) => folded(one.label).includes(word)));
}

function showList(count = PAGE) {
  const found = matches();
  const all = `${number(facts.series.length)} series`;
  const isRanked = facts.series.some((one) => one.status !== "ok" || one.probability != null);
  byId("found").textContent = search.value ? `${number(found.length)} of ${all}` : isRanked ? `${all}, the most urgent first` : all;
  const showMore = () => {
    showList(count + 5 * PAGE);
    list.querySelectorAll("input")[count].focus();
  };
  list.replaceChildren(...found.slice(0, count).map(row), ...(found.length > count ? [button("Show more", showMore, "plain")] : []));
}

function row(one) {
  const radio = element("input", { type: "radio", name: "series", checked: one === chosen, onchange: () => pick(one) });
  const [tone, text] = STATUSES[one.status] ?? [toneOf(one), one.probability == null ? "" : chance(one.probability)];
  return element("label", {}, radio, element("span", {}, facts.targets.length === 1 ? String(one.id) : one.label), text && element("span", { className: `badge ${tone}` }, text));
}

const toneOf = ({ probability }) => (probability >= 0.5 ? "worse" : probability >= facts.warns_from ? "unsure" : "better");

function pick(one) {
  [chosen, picked] = [one, one.label];
  showChosen();
  byId("series").dispatchEvent(new Event("pick"));
}

function showChosen() {
  byId("series-name").textContent = chosen.label;
  byId("chart").hidden = !chosen.history;
  if (!chosen.history) return byId("answer").replaceChildren(box("unsure", "Silent. ", "It has no readings."));
  const { history, median, low, high, chances, decimals } = chosen;
  const { levels, clock } = facts;
  const [axis, start] = [facts.axes[chosen.axis], history.length];
  const show = (value) => number(value, decimals);
  byId("answer").replaceChildren(...answers(axis, show));

  // The forecast sets out from the last reading, so that no gap lies between the two.
  const ahead = (values) => [...history.map((value, place) => (place === start - 1 && values[0] != null ? value : null)), ...values];
  const lines = [
    { label: "Readings", colour: "#333b45", width: 1.5, values: [...history, ...median.map(() => null)] },
    { label: "Forecast", colour: "#1f6fb4", values: ahead(median) },
    ...Object.entries(levels).map(([side, level]) => ({
      label: `Warn ${side} ${number(level)}`, colour: "#b3261e", width: 1.5, dashed: true, values: axis.times.map(() => level),
    })),
  ];
  const band = { label: "Likely range (8 times in 10)", colour: "#1f6fb433", low: ahead(low), high: ahead(high) };
  const describe = (place) => {
    const lead = place - start;
    if (lead < 0) return history[place] == null ? "no reading" : `reading ${show(history[place])}`;
    if (median[lead] == null) return "no forecast";
    const past = Object.entries(chances).map(([side, each]) => `; ${chance(each[lead])} chance of being ${side} ${number(levels[side])}`);
    return `forecast ${show(median[lead])}, likely ${show(low[lead])} to ${show(high[lead])}${past.join("")}`;
  };
  drawChart(byId("chart"), { axis, seconds: clock.seconds, lines, band, describe, start, name: chosen.label });
}

const box = (tone, lead, rest) => element("div", { className: `verdict ${tone}` }, element("p", {}, element("b", {}, lead), rest));

function answers(axis, show) {
  const { status, reason, probability, time, median, low, high } = chosen;
  const { levels, clock, horizon, lasting } = facts;
  const boxes = STATUSES[status] ? [box(STATUSES[status][0], `${STATUSES[status][1]}. `, `${capital(reason)}.`)] : [];
  if (probability != null) {
    const event = lasting > 1 ? `staying ${levelsInWords(levels)} for ${duration(lasting, clock)} or more` : `being ${levelsInWords(levels)}`;
    const when = time == null || probability < 0.01 || status === "alarm" ? "" : ` If it happens, expect it around ${timeInWords(wallOf(time), clock.seconds)}.`;
    return [...boxes, box(toneOf(chosen), `${capital(chance(probability))} chance of ${event} within ${duration(horizon, clock)}.`, when)];
  }
  const last = median.findLastIndex((value) => value != null);
  const none = chosen.is_made ? "It usually has no readings at these times. Look further ahead." : "It has too few recent readings for a forecast.";
  if (last < 0) return [...boxes, element("p", {}, none)];
  const when = timeInWords(axis.wall[chosen.history.length + last], clock.seconds);
  const newest = chosen.history.findLast((value) => value != null);
  const used = chosen.is_meter && newest != null && ` That is ${show(median[last] - newest)} more than the meter's last reading.`;
  return [...boxes, element("p", {}, `For ${when}, expect about `, element("b", {}, show(median[last])), ` (likely ${show(low[last])} to ${show(high[last])}).`, used)];
}

search.addEventListener("input", () => {
  const found = matches();
  if (found.length && !found.includes(chosen)) pick(found[0]);
  showList();
});
