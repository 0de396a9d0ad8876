// Numbers, chances, durations and times as people read them.

const DAY = 86400;
const YEAR = 365.25 * DAY;
export const UNITS = [
  { code: "s", name: "second", seconds: 1 },
  { code: "min", name: "minute", seconds: 60 },
  { code: "h", name: "hour", seconds: 3600 },
  { code: "d", name: "day", seconds: DAY },
  { code: "week", name: "week", seconds: 7 * DAY },
  { code: "month", name: "month", seconds: YEAR / 12 },
  { code: "year", name: "year", seconds: YEAR },
];
export const STEPS = { code: "", name: "step" };

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function number(value, decimals) {
  if (decimals === undefined) return value.toLocaleString("en", { maximumSignificantDigits: 12 });
  const rounded = Number(value.toFixed(decimals)) + 0; // adding zero makes 0 of -0
  return rounded.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

// Enough decimals to tell apart values that lie within this span.
export const decimalsFor = (span) => (span > 0 ? Math.min(Math.max(1 - Math.floor(Math.log10(span)), 0), 12) : 2);

// Rounding never makes an event look impossible or certain.
export function chance(share) {
  if (share > 0 && share < 0.01) return "under 1%";
  return share > 0.99 && share < 1 ? "over 99%" : `${Math.round(100 * share)}%`;
}

// "above 75", "below 30" or "above 75 or below 30".
export const levelsInWords = (levels) =>
  Object.entries(levels).map(([side, level]) => `${side} ${number(level)}`).join(" or ");

// A number of steps as a count of the longest unit that they fill exactly.
export function inUnits(steps, { seconds, freq }) {
  const count = (unit) => (steps * seconds) / unit.seconds;
  const fits = (unit) => count(unit) > 0.999 && Math.abs(count(unit) - Math.round(count(unit))) < 1e-3;
  const unit = seconds && !freq.endsWith("B") && UNITS.findLast(fits);
  return unit ? [Math.round(count(unit)), unit] : [steps, STEPS];
}

export function duration(steps, clock) {
  const [count, unit] = inUnits(steps, clock);
  return counted(count, unit === STEPS && clock.freq === "B" ? "working day" : unit.name);
}

// `wall` is what a clock on the wall showed, in seconds since 1970, so the browser's zone has no part.
export const dateIn = (wall, parts) => new Date(1000 * wall).toLocaleString("en-GB", { timeZone: "UTC", ...parts });

export function timeInWords(wall, seconds) {
  if (!seconds) return `step ${number(wall)}`;
  if (seconds > 300 * DAY) return dateIn(wall, { year: "numeric" });
  if (seconds > 27 * DAY) return dateIn(wall, { month: "long", year: "numeric" });
  const day = dateIn(wall, { weekday: "short", day: "numeric", month: "short", year: "numeric" }).replace(",", "").replaceAll(" ", "\u00a0");
  return seconds >= DAY ? day : `${day}, ${dateIn(wall, { timeStyle: seconds < 60 ? "medium" : "short" })}`;
}

// The wall-clock time of a row from the service, such as "2025-01-31 08:00:00+01:00".
export function wallOf(time) {
  if (typeof time === "number") return time;
  return Date.parse(`${time.slice(0, 10)}T${time.slice(11, 19) || "00:00:00"}Z`) / 1000;
}
