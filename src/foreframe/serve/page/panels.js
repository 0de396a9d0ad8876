// The further questions under a forecast. Each is put to the service only once it is opened.

import { drawChart } from "./chart.js";
import { button, byId, element, offer } from "./dom.js";
import { savesOnClick } from "./downloads.js";
import { complain } from "./problems.js";
import { chosenSeries } from "./series.js";
import { ask, filesOf, keyOf, save } from "./service.js";
import { query } from "./settings.js";
import { UNITS, capital, decimalsFor, duration, number, timeInWords, wallOf } from "./words.js";

const LEVEL = ["above", "below", "lasting"];
const COLOURS = ["#1f6fb4", "#d9730d", "#1b8450", "#a23b9c", "#b3261e", "#0e8f9c", "#7a5c2e", "#5b6470"];
const CYCLES = { __proto__: null, hour: "hourly cycle", day: "daily cycle", week: "weekly cycle", month: "monthly cycle", year: "yearly cycle" };
let facts = null;

// `request()` says what to ask. `show(answer, content)` fills the panel, and is called again for another series.
function panel(id, waiting, request, show) {
  const [details, content] = [byId(id), byId(id).querySelector(".content")];
  let [key, answer] = [null, null];
  async function update() {
    if (!details.open || details.hidden || !facts) return;
    const { route, query: asked, instead, ...how } = request();
    if (instead) return (key = null), content.replaceChildren(...instead);
    const own = keyOf(asked);
    if (own === key) return answer && show(answer, content);
    [key, answer] = [own, null];
    content.replaceChildren(element("p", { className: "quiet", role: "status" }, waiting));
    try {
      const got = await ask(route, asked, { ...how, wanted: () => own === key });
      if (own === key) show((answer = got), content);
    } catch (problem) {
      if (own !== key) return;
      key = null;
      content.replaceChildren(complain(element("div", { role: "alert" }), problem, update));
    }
  }
  for (const name of ["toggle", "change"]) details.addEventListener(name, ({ target }) => target.type === "file" || update());
  return update;
}

const isChosen = (row) => row.id === chosenSeries().id && row.target === chosenSeries().target;
const isTogether = () => facts.kind === "series" && facts.ids > 1 && byId("together").checked;

function totalsRequest(more = {}) {
  const asked = { reduce: byId("reduce").value, quantiles: "0.1,0.9", ...more };
  if (byId("per").value) asked.per = byId("per").value;
  if (isTogether()) asked.by = "";
  return { route: "forecast", query: query(asked, LEVEL), extra: ["region"] };
}

function showTotals({ forecast, notes }, content) {
  const isMap = facts.kind === "grid";
  const rows = forecast.filter((row) => (isMap ? row.target === facts.target : isTogether() ? row.target === chosenSeries().target : isChosen(row)));
  const unit = UNITS.find(({ name }) => name === byId("per").value);
  const period = (row) => {
    const start = timeInWords(wallOf(row.time), unit?.seconds ?? facts.clock.seconds);
    return !unit ? `${duration(facts.horizon, facts.clock)} from ${start}` : unit.code === "week" ? `Week of ${start}` : start;
  };
  const decimals = decimalsFor(rows.reduce((widest, row) => Math.max(widest, row["q0.9"] - row["q0.1"]), 0));
  const show = (value) => (value == null ? "-" : number(value, decimals));
  const line = (cell, first, ...rest) => element("tr", {}, element("th", {}, first), ...rest.map((text) => element(cell, {}, text)));
  const what = isMap ? `${facts.title}, averaged over the area` : isTogether() ? `${chosenSeries().target}, all series together` : chosenSeries().label;
  const table = element("table", {},
    element("thead", {}, line("th", what, byId("reduce").selectedOptions[0].text, "Likely range")),
    element("tbody", {}, ...rows.map((row) =>
      line("td", (isMap ? `${row.id}: ` : "") + period(row), show(row.forecast), `${show(row["q0.1"])} to ${show(row["q0.9"])}`))));
  const download = savesOnClick(button("Download this table", null, "plain"), () => ({ ...totalsRequest({ format: "csv" }), ending: "totals.csv" }));
  const own = notes.filter((note) => !facts.notes.some(({ source }) => source === note));
  if (!isMap && chosenSeries().is_meter && byId("reduce").value === "sum") {
    own.push("this is a meter, so the sum of its readings is not what is used; the peak is its reading at the end");
  }
  content.replaceChildren(
    element("div", { className: "scroll", tabIndex: 0 }, table),
    ...own.map((note) => element("p", { className: "quiet" }, `${capital(note.replace(/[;,] (or )?pass --.*/, ""))}.`)),
    element("div", { className: "controls" }, download),
  );
}

function showParts({ forecast }, content) {
  const rows = forecast.filter(isChosen);
  if (!rows.length) return content.replaceChildren(element("p", {}, "This series has no forecast."));
  const series = chosenSeries();
  const names = Object.keys(rows[0]).filter((name) => !["id", "target", "time", "level", "latitude", "longitude", ...facts.id].includes(name) && rows.some((row) => Math.abs(row[name]) >= 0.5 / 10 ** series.decimals));
  const given = [...series.median.keys()].filter((lead) => series.median[lead] != null);
  const axis = Object.fromEntries(["times", "wall"].map((name) => [name, given.map((lead) => facts.axes[series.axis][name][series.history.length + lead])]));
  const lines = names.map((name, place) => ({ label: capital(CYCLES[name] ?? name), colour: COLOURS[place % COLOURS.length], values: rows.map((row) => row[name]) }));
  const signed = (value) => number(value, series.decimals).replace(/^\d/, "+$&");
  const describe = (place) => [`base ${number(rows[place].level, series.decimals)}`, ...names.map((name) => `${CYCLES[name] ?? name} ${signed(rows[place][name])}`)].join(", ");
  const base = `The forecast of ${series.label} starts from a base of about ${number(rows[0].level, series.decimals)}.`;
  const holder = element("div", { className: "chart" });
  content.replaceChildren(element("p", {}, `${base} ${names.length ? "Each line shows what one cause adds to it or takes away." : "No cycle or other column adds to it."}`), holder);
  if (names.length) drawChart(holder, { axis, seconds: facts.clock.seconds, lines, describe, name: `the parts of ${series.label}` });
}

function showReport({ kind, headline, text, report: html }, content) {
  const frame = element("iframe", { title: "Report of the test on your own data", srcdoc: html });
  frame.addEventListener("load", () => {
    const { body } = frame.contentDocument;
    body.querySelector("h1").remove(); // the panel has that heading already
    new ResizeObserver(() => (frame.style.height = `${body.offsetHeight + 4}px`)).observe(body);
  });
  const saveOnce = (event) => event.detail > 1 || save(new Blob([html], { type: "text/html" }), "report.html");
  content.replaceChildren(
    element("div", { className: `verdict ${kind}`, role: "status" }, element("b", {}, headline), element("p", {}, text)),
    element("div", { className: "controls downloads" }, button("Download the report", saveOnce, "plain")),
    frame,
  );
}

// Without areas, a map has a figure for each cell, which is more than a table can show.
function totalsOfCells() {
  const download = savesOnClick(button("Download it for every cell", null, "plain"), () => ({ ...totalsRequest({ format: "nc" }), ending: "totals.nc" }));
  return { instead: [element("div", { className: "controls downloads" }, download)] };
}

const totals = panel("totals", "Adding up…", () => (facts.kind === "grid" && !filesOf("region").length ? totalsOfCells() : totalsRequest()), showTotals);
const parts = panel("parts", "Taking the forecast apart…", () => ({ route: "forecast", query: query({ explain: true }, LEVEL) }), showParts);
const trust = panel("trust", "Forecasting the recent past, to compare with what then happened…", () => ({
  route: "trust", query: query({ horizon: facts.horizon, format: "html" }, ["horizon", "origin", ...(facts.kind === "grid" ? LEVEL : [])]),
}), showReport);

// With no facts there is no forecast, and the panels rest.
export function showPanels(given) {
  facts = given;
  if (!facts) return;
  const { seconds } = facts.clock;
  const spans = UNITS.slice(2).filter((unit) => unit.seconds > 1.01 * seconds && unit.seconds <= facts.horizon * seconds);
  offer(byId("per"), [["", "The whole forecast"], ...spans.map(({ name }) => [name, `Each ${name}`])]);
  byId("together-field").hidden = !(facts.ids > 1);
  for (const update of [totals, parts, trust]) update();
}

byId("series").addEventListener("pick", () => (totals(), parts()));
