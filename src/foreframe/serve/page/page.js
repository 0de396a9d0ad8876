// From the files and the settings to the forecast on the screen.

import { byId } from "./dom.js";
import { savesOnClick } from "./downloads.js";
import { setPlaying, showMaps } from "./maps.js";
import { showPanels } from "./panels.js";
import { complain, noteItem } from "./problems.js";
import { forgetSeries, showSeries } from "./series.js";
import { Problem, ask, filesOf, keep, keyOf } from "./service.js";
import * as settings from "./settings.js";
import { counted, duration } from "./words.js";

const TYPING_PAUSE = 600; // milliseconds after which a number counts as typed
let facts = null; // of the forecast on the screen
let latest = null; // the key of the newest request; an answer to any other is out of date
let typing = null;

async function refresh() {
  clearTimeout(typing);
  const query = settings.query();
  const own = keyOf(query);
  if (own === latest || !filesOf("data").length) return;
  latest = own;
  byId("status").textContent = "Forecasting…";
  document.body.classList.add("stale");
  try {
    const answer = await ask("preview", query, { wanted: () => own === latest });
    if (own !== latest) return;
    settings.show(answer);
    if (answer.assumed) return settings.choose(answer.assumed), refresh();
    if (answer.problem) throw new Problem(answer.problem);
    show(answer);
  } catch (problem) {
    if (own === latest) fail(problem);
  }
}

function show(answer) {
  const hadFocus = byId("problem").contains(document.activeElement);
  facts = answer;
  document.body.classList.remove("stale");
  for (const box of document.querySelectorAll(".unsaved")) box.remove();
  byId("problem").hidden = byId("token-field").hidden = true;
  byId("result").hidden = false;
  (facts.kind === "series" ? showSeries : showMaps)(facts);
  showPanels(facts);
  byId("notes").hidden = !facts.notes.length;
  byId("notes").lastElementChild.replaceChildren(...facts.notes.map(noteItem));
  byId("download-warnings").hidden = !facts.series?.some((one) => one.status !== "ok" || one.probability != null);
  const { clock, horizon } = facts;
  const step = clock.seconds ? `, in steps of ${duration(1, clock)}` : "";
  byId("status").textContent = `Forecast for ${duration(horizon, clock)}${step}.${clock.zone ? ` Times are in ${clock.zone.replace(/^[-+]/, "UTC$&")}.` : ""}`;
  if (hadFocus) settings.form.elements.target.focus();
}

function fail(problem) {
  const hadFocus = byId("problem").contains(document.activeElement);
  clear();
  complain(byId("problem"), problem, refresh);
  if (hadFocus) byId("problem").querySelector("button")?.focus();
}

function clear() {
  facts = latest = null;
  setPlaying(false);
  showPanels(null);
  byId("status").textContent = "";
  byId("result").hidden = true;
}

async function take(chosen) {
  const files = [...chosen];
  if (!files.length) return;
  const names = files.map((file) => file.name);
  byId("file-names").textContent = names.length > 2 ? `${names[0]} and ${counted(names.length - 1, "more file")}` : names.join(" and ");
  byId("drop-hint").textContent = "Drop or choose other files to start again";
  for (const input of document.querySelectorAll("[type=file]")) input.value = ""; // so a mended file can be chosen again
  for (const remover of document.querySelectorAll("[data-removes]")) remover.hidden = true;
  for (const panel of document.querySelectorAll("details:not(#notes)")) panel.open = false;
  document.body.classList.add("loaded");
  byId("problem").hidden = true;
  clear();
  settings.reset();
  forgetSeries();
  await keep("data", files).then(refresh, fail);
}

// A further file, such as the table of coming values, with the button that removes it.
for (const remover of document.querySelectorAll("[data-removes]")) {
  const input = byId(remover.dataset.removes);
  const update = () => {
    remover.hidden = !input.files.length;
    keep(input.id, [...input.files]).then(refresh, fail);
  };
  input.addEventListener("change", update);
  remover.addEventListener("click", () => {
    input.value = "";
    input.focus();
    update();
  });
}

savesOnClick(byId("download"), () =>
  facts.kind === "series"
    ? { route: "forecast", query: settings.query({ format: "csv" }, ["lasting"]), ending: "forecast.csv" }
    : { route: "forecast", query: settings.query({ format: "nc", quantiles: "0.1,0.9" }), ending: "forecast.nc" });
savesOnClick(byId("download-warnings"), () => ({ route: "watch", query: settings.query({ format: "csv" }), ending: "warnings.csv" }));

byId("files").addEventListener("change", ({ target }) => take(target.files));
byId("token-field").addEventListener("submit", (event) => (event.preventDefault(), refresh()));
settings.form.addEventListener("submit", (event) => event.preventDefault());
settings.form.addEventListener("change", ({ target }) => {
  settings.changed(target);
  if (target.type !== "file") refresh();
});
settings.form.addEventListener("input", ({ target }) => {
  if (target.type !== "number") return;
  settings.changed(target);
  clearTimeout(typing);
  typing = setTimeout(refresh, TYPING_PAUSE);
});
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    const isForItsOwnField = event.target.type === "file";
    byId("drop").classList.toggle("over", name === "dragover" && !isForItsOwnField);
    if (isForItsOwnField) return;
    event.preventDefault();
    if (name === "drop") take(event.dataTransfer.files);
  });
}
