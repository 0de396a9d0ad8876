const byId = (id) => document.getElementById(id);
const form = byId("choices");
const UNITS = { s: "seconds", min: "minutes", h: "hours", D: "days", B: "working days", W: "weeks", M: "months", Q: "quarters", Y: "years" };
let file = null;
let kind = "series";
let latest = 0; // an answer to any earlier question is out of date

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

async function ask(route, format) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  query.set("format", format);
  const token = byId("token").value.trim();
  const headers = { "Content-Type": "application/octet-stream" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(`${route}?${query}`, { method: "POST", headers, body: file }).catch(() => {
    throw new Error("The file did not reach the service. Choose it again if it has changed, and check that the service is running.");
  });
  if (response.status === 401) {
    byId("token-field").hidden = false;
    throw new Error(token ? "That is not this service's token." : "Enter the token below.");
  }
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({}));
    throw new Error(refusal.detail ?? `The service failed with status ${response.status}.`);
  }
  return response;
}

// A button for each fix that the message spells out, such as --id "sensor".
function fixesIn(text) {
  return [...text.matchAll(/--([a-z-]+) "([^"]+)"/g)].flatMap(([, flag, value]) => {
    const field = form.elements.namedItem(flag.replace("-", "_"));
    const onclick = () => {
      field.value = value;
      refresh();
    };
    return field ? [element("button", { onclick }, `Use ${value} as the ${flag.replace("-", " ")}`)] : [];
  });
}

function complain(text = "") {
  const [message, fixes] = byId("problem").children;
  message.textContent = text;
  fixes.replaceChildren(...fixesIn(text));
  byId("problem").hidden = !text;
}

function offer(select, names) {
  const chosen = select.value;
  select.length = 1;
  select.append(...names.map((name) => new Option(name, name, false, name === chosen)));
}

function unitOf(freq) {
  const [, count, code] = /^(\d*)(min|[A-Za-z])/.exec(freq ?? "") ?? [];
  if (!freq) return "in steps";
  if (!UNITS[code] || /^(ms|B.)/.test(freq.slice(count.length))) return `in steps of ${freq}`;
  return count ? `in steps of ${count} ${UNITS[code]}` : `in ${UNITS[code]}`;
}

function showChoices(facts) {
  kind = facts.kind;
  for (const part of document.querySelectorAll("[data-kind]")) part.hidden = part.dataset.kind !== kind;
  const { time, id, target, horizon } = form.elements;
  for (const select of [time, id]) offer(select, facts.columns ?? []);
  if (!target.value) offer(target, facts.targets ?? facts.columns ?? []);
  if (facts.horizon) horizon.placeholder = facts.horizon;
  byId("unit").textContent = unitOf(facts.freq);
  if (!facts.targets && facts.problem.includes("--") && !fixesIn(facts.problem).length) byId("reading").open = true;
  form.hidden = false;
}

function showForecast(facts) {
  const figures = facts.pictures.map(({ label, start, picture }) => {
    const image = element("img", { src: picture, alt: `Forecast: ${label}` });
    if (facts.shape) {
      image.className = "map";
      image.style.aspectRatio = facts.shape;
    }
    const when = element("div", { className: "quiet" }, facts.shape ? start : `from ${start}`);
    return element("figure", {}, element("figcaption", {}, element("b", {}, label), when), image);
  });
  byId("pictures").replaceChildren(...figures);
  byId("notes").replaceChildren(...facts.notes.map((note) => element("li", {}, note)));
  if (facts.scale) {
    const [bar, ends] = byId("scale").children;
    bar.style.background = `linear-gradient(to right, ${facts.scale.stops})`;
    [facts.scale.low, facts.channel, facts.scale.high].forEach((text, place) => (ends.children[place].textContent = text));
  }
  const some = facts.count > figures.length ? ` These are the first ${figures.length} of ${facts.count} series; the download has all.` : "";
  byId("status").textContent = `Forecast by ${facts.model}, ${facts.horizon} steps ahead.${some}`;
}

async function refresh() {
  if (!file) return;
  const own = ++latest;
  byId("status").textContent = "Forecasting…";
  byId("result").classList.add("stale");
  const facts = await ask("preview", "nc") // a grid will be downloaded as NetCDF, which has room for more
    .then((response) => response.json())
    .catch((error) => ({ problem: error.message }));
  if (own !== latest) return;
  byId("status").textContent = "";
  if (facts.kind) showChoices(facts);
  if (!facts.problem) showForecast(facts);
  complain(facts.problem);
  byId("result").classList.remove("stale");
  byId("result").hidden = byId("download").disabled = Boolean(facts.problem);
}

async function download() {
  const format = kind === "grid" ? "nc" : "csv";
  const name = `${file.name.replace(/\.[^.]*$/, "")}-forecast.${format}`;
  try {
    const href = URL.createObjectURL(await (await ask("forecast", format)).blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    complain(error.message);
  }
}

function take(files) {
  if (!files.length) return;
  file = files[0];
  byId("file-name").textContent = file.name;
  byId("file").value = ""; // so that the same file can be chosen again once it is mended
  form.reset();
  form.hidden = true;
  refresh();
}

byId("file").addEventListener("change", (event) => take(event.target.files));
byId("token").addEventListener("change", refresh);
byId("download").addEventListener("click", download);
form.addEventListener("change", refresh);
form.addEventListener("submit", (event) => event.preventDefault());
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", name === "dragover");
    if (name === "drop") take(event.dataTransfer.files);
  });
}
