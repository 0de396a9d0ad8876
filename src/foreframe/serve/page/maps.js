// Forecasts of maps: a player that runs from the last frames into the forecast.

import { byId, element, tick } from "./dom.js";
import { duration, timeInWords } from "./words.js";

const [map, slider, play, choices] = ["map", "frame", "play", "layers"].map(byId);
let facts = null;
let timer = null;

export function showMaps(given) {
  const isNew = JSON.stringify(given.frames) !== JSON.stringify(facts?.frames);
  facts = given;
  const isShown = (place) => place === facts.layers.length - 1; // the chance, where a level is set
  choices.replaceChildren(...facts.layers.map(({ label }, place) => tick("radio", "layer", place, label, isShown(place))));
  choices.hidden = facts.layers.length === 1;
  byId("map-name").textContent = facts.title;
  map.style.aspectRatio = facts.shape;
  map.style.width = `min(100%, ${65 * facts.shape}vh)`;
  slider.max = facts.frames.length - 1;
  if (isNew) slider.value = facts.frames.findIndex(({ lead }) => lead > 0);
  showFrame();
}

function showFrame() {
  const { pictures, stops, labels, about } = facts.layers[choices.querySelector(":checked").value];
  const { time, lead } = facts.frames[slider.value];
  const [kind, when] = [lead > 0 ? `Forecast, ${duration(lead, facts.clock)} ahead` : "Observed", timeInWords(time, facts.clock.seconds)];
  map.src = pictures[slider.value];
  map.alt = slider.ariaValueText = `${kind}: ${when}`;
  byId("map-time").replaceChildren(element("b", {}, kind), element("br"), when);
  const [bar, ends] = byId("scale").children;
  bar.style.background = `linear-gradient(to right, ${stops})`;
  ends.replaceChildren(...labels.map((label) => element("span", {}, label)));
  byId("map-range").textContent = about;
}

export function setPlaying(playing) {
  const advance = () => {
    slider.value = (slider.valueAsNumber + 1) % facts.frames.length;
    showFrame();
  };
  clearInterval(timer);
  timer = playing ? setInterval(advance, 500) : null;
  play.textContent = playing ? "Pause" : "Play";
}

play.addEventListener("click", () => setPlaying(timer === null));
choices.addEventListener("change", showFrame);
slider.addEventListener("input", () => {
  setPlaying(false);
  showFrame();
});
