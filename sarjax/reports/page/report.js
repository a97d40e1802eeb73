// The slider. Names reach the page through textContent and Option alone, so they stay text.
const $ = (id) => document.getElementById(id);
const turns = JSON.parse($("turns").textContent);
const current = () => turns[$("class").selectedIndex];
let timer = null;

// A point of the dial: clockwise from up, as azimuths are.
function at(radius, degrees) {
  const angle = (degrees * Math.PI) / 180;
  return `${radius * Math.sin(angle)} ${-radius * Math.cos(angle)}`;
}

function showFrame(index) {
  const turn = current();
  const frame = turn.frames[index % turn.frames.length];
  $("azimuth").value = index % turn.frames.length;
  const state = frame.unseen ? "unseen" : "trained on";
  $("generated").src = frame.chip;
  $("real").src = turn.real[frame.real];
  $("generated-caption").textContent = `Generated at ${frame.azimuth}°`;
  $("real-caption").textContent = `Nearest real: ${frame.real}`;
  $("reading").textContent = `${frame.azimuth}°`;
  $("state").textContent = state;
  $("needle").setAttribute("transform", `rotate(${frame.azimuth})`);
  $("azimuth").setAttribute("aria-valuetext", `${frame.azimuth}°, ${state}`);
  document.querySelector(".viewer").classList.toggle("unseen", frame.unseen);
}

function showClass() {
  const { trained, frames, step } = current();
  const count = frames.length;
  $("azimuth").max = count - 1;
  const tick = (azimuth) => `M${at(69, azimuth)} L${at(78, azimuth)}`;
  const arc = ({ azimuth }) => `M${at(84, azimuth - step / 2)} A84 84 0 0 1 ${at(84, azimuth + step / 2)}`;
  const band = ({ unseen }, index) =>
    `${unseen ? "var(--unseen)" : "#39434f"} ${(100 * index) / count}% ${(100 * (index + 1)) / count}%`;
  $("trained").setAttribute("d", trained.map(tick).join(" "));
  $("unseen").setAttribute("d", frames.filter((frame) => frame.unseen).map(arc).join(" "));
  $("azimuth").style.setProperty("--track", `linear-gradient(to right, ${frames.map(band)})`);
  showFrame($("azimuth").valueAsNumber);
}

function play(on) {
  clearInterval(timer);
  timer = on ? setInterval(() => showFrame($("azimuth").valueAsNumber + 1), (8000 * current().step) / 360) : null;
  $("play").textContent = on ? "Pause" : "Play";
}

function turnTowards(event) {
  if (!event.buttons) return;
  const { left, top, width, height } = $("dial").getBoundingClientRect();
  const angle = Math.atan2(event.clientX - left - width / 2, top + height / 2 - event.clientY);
  play(false);
  const nearness = current().frames.map(({ azimuth }) => Math.cos(angle - (azimuth * Math.PI) / 180));
  showFrame(nearness.indexOf(Math.max(...nearness)));
}

$("class").append(...turns.map((turn) => new Option(turn.name)));
$("class").onchange = showClass;
$("azimuth").max = turns[0].frames.length - 1;
$("azimuth").oninput = () => {
  play(false);
  showFrame($("azimuth").valueAsNumber);
};
$("play").onclick = () => play(timer === null);
$("dial").onpointerdown = $("dial").onpointermove = turnTowards;

// Open in the middle of the unseen frames, which is what the report is about.
const unseen = turns[0].frames.flatMap((frame, index) => (frame.unseen ? [index] : []));
$("azimuth").value = unseen[unseen.length >> 1] ?? 0;
showClass();
