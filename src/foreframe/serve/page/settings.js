// The form: what it offers for the data at hand, and the query that it stands for.

import { byId, offer, tick } from "./dom.js";
import { STEPS, UNITS, counted, inUnits } from "./words.js";

export const form = byId("settings");
const [count, unit, country, district] = ["horizon-count", "horizon-unit", "country", "district"].map(byId);
const COLUMN_LISTS = ["time", "id", "future", "past"];
const LASTING = [[15, "min"], [1, "h"], [3, "h"], [6, "h"], [12, "h"], [1, "d"], [2, "d"], [1, "week"], [1, "month"]];

const boxes = (name) => [...byId(name).querySelectorAll("input")];

// The settings, less those named. Columns that the reader found by itself are shown but not sent.
export function query(more = {}, without = []) {
  const found = (name) => COLUMN_LISTS.includes(name) && !byId(name).dataset.chosen;
  const given = [...new FormData(form)].filter(([name, value]) => value && !without.includes(name) && !found(name));
  return new URLSearchParams([...given, ...Object.entries(more)]);
}

export const levels = () =>
  Object.fromEntries(["above", "below"].filter((side) => form.elements[side].value).map((side) => [side, form.elements[side].valueAsNumber]));

export function reset() {
  form.reset();
  form.hidden = true;
  for (const field of form.querySelectorAll("[type=hidden]")) field.value = "";
  form.elements.target.length = 1;
  unit.length = 0; // until the data has been read
  for (const name of COLUMN_LISTS) {
    byId(name).lastElementChild.replaceChildren();
    delete byId(name).dataset.chosen;
  }
}

// Take on an answer to a question: a list of values for each setting.
export function choose(settings) {
  for (const [name, values] of Object.entries(settings)) {
    if (COLUMN_LISTS.includes(name)) {
      offerColumns(name, [...new Set([...boxes(name).map((box) => box.value), ...values])], values);
      byId(name).dataset.chosen = "yes";
    } else {
      form.elements[name].value = values[0];
    }
  }
}

// A setting's label and a way to get to it, or null if the form has no such setting.
export function fieldNamed(name) {
  const field = [...COLUMN_LISTS, "ahead"].includes(name) ? byId(name) : name === "horizon" ? count : form.elements[name];
  const label = field?.querySelector("legend") ?? field?.labels?.[0];
  if (!label || field.closest("[hidden]")) return null;
  const reveal = () => {
    field.closest("details")?.setAttribute("open", "");
    (field.querySelector("input") ?? field).focus();
  };
  return { label: [...label.childNodes].find((node) => node.nodeType === Node.TEXT_NODE).textContent, reveal };
}

// Bring the fields that depend on others up to date after a person has changed this one.
export function changed(field) {
  if (field === country) district.value = "";
  if (field === count || field === unit) form.elements.horizon.value = count.value && count.value + unit.value;
  form.elements.holidays.value = [country.value, district.value].filter(Boolean).join("-");
  if (COLUMN_LISTS.includes(field.name)) {
    const list = byId(field.name);
    list.dataset.chosen = list.querySelector(":checked") ? "yes" : "";
    for (const other of COLUMN_LISTS.filter((name) => name !== field.name)) {
      for (const box of boxes(other)) if (box.value === field.value) box.checked = false; // a column has one role
    }
  }
  if (!Object.keys(levels()).length) form.elements.lasting.value = "";
}

export function show(facts) {
  for (const part of document.querySelectorAll("[data-kind], [data-unfitted], [data-once-read]")) {
    const { kind = facts.kind, unfitted, onceRead } = part.dataset;
    part.hidden = kind !== facts.kind || (unfitted !== undefined && facts.fitted) || (onceRead !== undefined && !unit.length && !facts.clock);
  }
  byId("drivers").hidden ||= facts.fitted && facts.kind === "grid";
  const { target, lasting } = form.elements;
  if (!target.value) {
    const names = facts.targets ?? facts.columns;
    offer(target, [["", names.length === 1 ? names[0] : "Everything"], ...(names.length === 1 ? [] : names.map((name) => [name, name]))]);
  }
  const taken = [...(facts.time ?? []), ...(facts.id ?? []), target.value || (facts.targets?.length === 1 && facts.targets[0])];
  for (const name of COLUMN_LISTS) {
    const ticked = byId(name).dataset.chosen ? boxes(name).filter((box) => box.checked).map((box) => box.value) : facts[name] ?? [];
    const free = facts.columns.filter((column) => ["time", "id"].includes(name) || !taken.includes(column));
    offerColumns(name, [...new Set([...free, ...ticked])], ticked);
    byId(name).hidden ||= !boxes(name).length;
  }
  byId("ahead-field").hidden ||= byId("future").hidden && !facts.fitted;
  if (facts.clock) showHorizon(facts);
  lasting.disabled = !Object.keys(levels()).length;
  showHolidays(facts);
  form.hidden = false;
}

function offerColumns(name, columns, ticked) {
  if (JSON.stringify(boxes(name).map((box) => box.value)) !== JSON.stringify(columns)) { // rebuilding would lose the focus
    byId(name).lastElementChild.replaceChildren(...columns.map((column) => tick("checkbox", name, column, column, false)));
  }
  for (const box of boxes(name)) box.checked = ticked.includes(box.value);
}

function showHorizon({ clock, horizon }) {
  const [usualCount, usualUnit] = inUnits(horizon ?? 1, clock);
  const suits = (one) => one === usualUnit || (one.seconds >= 0.99 * clock.seconds && one.seconds <= 1000 * clock.seconds);
  const before = unit.value;
  offer(unit, [...UNITS, STEPS].filter(suits).map((one) => [one.code, `${one.name}s`]));
  if (!horizon) return;
  if (!form.elements.horizon.value || unit.value !== before) {
    [count.placeholder, unit.value] = [usualCount, usualUnit.code];
    if (document.activeElement !== count) count.value = usualCount;
  }
  const lengths = LASTING.flatMap(([times, code]) => {
    const { name, seconds } = UNITS.find((one) => one.code === code);
    const steps = (times * seconds) / clock.seconds;
    return steps > 1.5 && steps <= horizon ? [[times + code, `${counted(times, name)} or more`]] : [];
  });
  offer(form.elements.lasting, [["", "Any length of time"], ...lengths]);
}

function showHolidays({ countries, districts }) {
  const byName = ([, one], [, other]) => one.localeCompare(other);
  if (country.length === 1) {
    const names = new Intl.DisplayNames("en", { type: "region" });
    offer(country, [["", "No country"], ...countries.map((code) => [code, names.of(code)]).sort(byName)]);
    byId("zones").append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option("", zone)));
  }
  offer(district, [["", "The whole country"], ...Object.entries(districts).sort(byName)]);
  byId("district-field").hidden ||= district.length === 1;
}
