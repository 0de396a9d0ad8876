// A chart over time whose values are read by pointing at it, or with the arrow keys.

import { element } from "./dom.js";
import { dateIn, number, timeInWords } from "./words.js";

const DAY = 86400;
const HINT = "Point at the chart to read its values, or select it and use the arrow keys.";
const AXIS = { stroke: "#5b6470", font: "13px system-ui, sans-serif", grid: { stroke: "#e9ecf0", width: 1 }, ticks: { show: false } };
const drawn = new Map(); // by the element that holds it, a function that takes a chart down

/**
 * axis: `times` that never go back, and the `wall` clock at each; `seconds` is the step.
 * lines: {label, colour, values, dashed}. band: {label, colour, low, high}.
 * describe(place) gives the values at a step in words. `start` is the first step of the forecast.
 */
export function drawChart(holder, { axis, seconds, lines, band, describe, start = 0, name }) {
  drawn.get(holder)?.();
  const area = element("div", { className: "plot", tabIndex: 0, role: "application", ariaLabel: `Chart of ${name}. The arrow keys read its values.` });
  const readout = element("p", { className: "readout quiet", ariaLive: "polite" }, HINT);
  holder.replaceChildren(area, legend([...lines, ...(band ? [band] : [])]), readout);

  const edges = band ? [band.high, band.low] : [];
  const size = () => ({ width: area.clientWidth, height: area.clientWidth < 500 ? 250 : 320 });
  const options = {
    ...size(),
    legend: { show: false },
    padding: [10, 22, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { size: (_, place) => (place > edges.length && !lines[place - edges.length - 1].dashed ? 8 : 0) } },
    scales: { x: { time: Boolean(seconds) } },
    axes: [seconds ? timeAxis(axis) : AXIS, { ...AXIS, values: (_, ticks) => ticks.map((tick) => number(tick)), size: (_, labels) => 16 + 7.5 * Math.max(2, ...(labels ?? []).map((label) => label.length)) }],
    tzDate: (time) => uPlot.tzDate(new Date(1000 * wallAt(axis, time)), "Etc/UTC"),
    series: [{}, ...edges.map(() => ({ stroke: "#0000", points: { show: false } })), ...lines.map(style)],
    bands: band ? [{ series: [1, 2], fill: band.colour }] : [],
    hooks: {
      drawClear: [(plot) => start && shadeFrom(plot, axis.times[start - 1])],
      draw: [(plot) => band && widenLoneSteps(plot, axis, band)],
      setCursor: [({ cursor: { idx } }) => {
        readout.classList.toggle("quiet", idx == null);
        readout.replaceChildren(...(idx == null ? [HINT] : [element("b", {}, `${timeInWords(axis.wall[idx], seconds)}: `), describe(idx)]));
      }],
    },
  };
  const plot = new uPlot(options, [axis.times, ...edges, ...lines.map((line) => line.values)], area);
  listen(plot, area, axis.times, start);
  const observer = new ResizeObserver(() => area.clientWidth && area.clientWidth !== plot.width && plot.setSize(size()));
  observer.observe(area);
  drawn.set(holder, () => (observer.disconnect(), plot.destroy()));
}

const isLone = (values, place) => values[place] != null && values[place - 1] == null && values[place + 1] == null;

// A value between two gaps is part of no line, so it gets a dot.
function style({ colour, values, dashed, width = 2 }) {
  const lone = [...values.keys()].filter((place) => isLone(values, place));
  const points = { show: false, size: 6, fill: colour, filter: () => (lone.length ? lone : null) };
  return { stroke: colour, width, dash: dashed ? [6, 5] : [], points };
}

function widenLoneSteps(plot, axis, { low, high, colour }) {
  plot.ctx.fillStyle = colour;
  for (const place of [...low.keys()].filter((each) => isLone(low, each))) {
    const [top, bottom] = [high, low].map((edge) => plot.valToPos(edge[place], "y", true));
    plot.ctx.fillRect(plot.valToPos(axis.times[place], "x", true) - 6 * devicePixelRatio, top, 12 * devicePixelRatio, bottom - top);
  }
}

function shadeFrom(plot, time) {
  const { left, top, width, height } = plot.bbox;
  const from = plot.valToPos(time, "x", true);
  plot.ctx.fillStyle = "#f6f9fc";
  plot.ctx.fillRect(from, top, left + width - from, height);
}

function wallAt({ times, wall }, time) {
  const place = Math.max(times.findLastIndex((each) => each <= time), 0);
  return time + wall[place] - times[place];
}

// Each tick names its hour, day or month, and below it the day or year where that has changed.
function timeAxis(axis) {
  const values = (plot, ticks, place, space, gap) => {
    const [own, wider] =
      gap < DAY ? [{ timeStyle: gap < 60 ? "medium" : "short" }, { weekday: "short", day: "numeric", month: "short" }]
      : gap < 28 * DAY ? [{ day: "numeric", month: "short" }, { year: "numeric" }]
      : gap < 360 * DAY ? [{ month: "short" }, { year: "numeric" }]
      : [{ year: "numeric" }];
    const walls = ticks.map((tick) => wallAt(axis, tick));
    const below = walls.map((wall) => wider && dateIn(wall, wider));
    return walls.map((wall, at) => dateIn(wall, own) + (below[at] === below[at - 1] ? "" : `\n${below[at]}`));
  };
  return { ...AXIS, values, space: 75, size: 44 };
}

function legend(entries) {
  const entry = ({ label, colour, dashed, low }) => {
    const mark = element("i", { className: low ? "area" : dashed ? "dashed" : "" });
    mark.style.color = colour;
    return element("span", {}, mark, label);
  };
  return element("p", { className: "legend" }, ...entries.map(entry));
}

function listen(plot, area, times, start) {
  const last = times.length - 1;
  const go = (place) => plot.setCursor({ left: plot.valToPos(times[Math.min(Math.max(place, 0), last)], "x"), top: 1 });
  area.addEventListener("keydown", (event) => {
    const now = plot.cursor.idx ?? start - 1;
    const to = { ArrowLeft: now - 1, ArrowRight: now + 1, PageUp: now - 10, PageDown: now + 10, Home: 0, End: last }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    go(to);
  });
  for (const name of ["pointerdown", "pointermove"]) {
    area.addEventListener(name, ({ pointerType, clientX }) => {
      if (pointerType === "touch") go(plot.posToIdx(clientX - plot.over.getBoundingClientRect().left));
    });
  }
}
