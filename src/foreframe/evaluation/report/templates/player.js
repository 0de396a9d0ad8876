const player = document.getElementById("player");
const [choice, button, slider] = player.querySelectorAll("select, button, input");
const films = player.querySelectorAll(".film");
let timer = null;

function show() {
  const frames = films[choice.selectedIndex].children;
  slider.max = frames.length - 1;
  for (const frame of player.querySelectorAll(".frame")) {
    frame.hidden = frame !== frames[slider.value];
  }
}

function advance() {
  slider.value = (slider.valueAsNumber + 1) % (Number(slider.max) + 1);
  show();
}

function play(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(advance, 600) : null;
  button.textContent = playing ? "Pause" : "Play";
}

button.addEventListener("click", () => play(timer === null));
choice.addEventListener("change", show);
slider.addEventListener("input", () => {
  play(false);
  show();
});
slider.value = slider.max;
show();
