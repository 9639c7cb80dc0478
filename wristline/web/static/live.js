// Asks for the whole picture once a second. Nothing carries over, so a restart of the server needs no care.
import { ACTIVITIES, legend, strip } from "./activities.js";
import { openDay } from "./day.js";

const LINKS = { serial: "Serial", ble: "Bluetooth", push: "Phone", replay: "Replay", simulated: "Simulated" };
const LOW_BATTERY_PERCENT = 15;
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const byId = (id) => document.getElementById(id);
const sentence = (text) => (text ? text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".") : "");
const counted = (count, unit) => `${count.toLocaleString("en")} ${unit}${count === 1 ? "" : "s"}`;
const age = (s) => (s < 5400 ? `${Math.round(s / 60)} min` : `${Math.round(s / 3600)} h`);

const lowBattery = (wearer) => wearer.sensor?.battery_percent <= LOW_BATTERY_PERCENT;
const FILTERS = {
  all: () => true,
  active: (wearer) => wearer.activity !== "no_data",
  attention: (wearer) => Boolean(wearer.problem) || lowBattery(wearer),
};
let filter = "all";
let picture = { wearers: [], gateways: [], notices: [] };

/** Text from messages only ever goes in through here, as text. */
function write(root, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const element = root.querySelector(selector);
    if (element.textContent !== text) element.textContent = text;
  }
}

/** Keeps one element for each item, in order, and leaves those that stay untouched so that focus survives. */
function list(container, template, keyOf, watcher) {
  const elements = new Map();
  return (items) => {
    const keys = new Set(items.map(keyOf));
    for (const [key, element] of elements) {
      if (keys.has(key)) continue;
      watcher?.unobserve(element);
      element.remove();
      elements.delete(key);
    }
    let next = container.firstElementChild;
    return items.map((item) => {
      let element = elements.get(keyOf(item));
      if (element) next = element.nextElementSibling;
      else {
        element = container.insertBefore(template.content.firstElementChild.cloneNode(true), next);
        elements.set(keyOf(item), element);
        watcher?.observe(element);
      }
      element.item = item;
      return element;
    });
  };
}

// Strips are drawn only near the screen, which keeps hundreds of cards light on a phone.
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      target.inSight = isIntersecting;
      drawStrip(target);
    }
  },
  { rootMargin: "400px" },
);
const listWearers = list(byId("wearers"), byId("card"), (item) => `${item.wearer} ${item.source}`, watcher);
const listGateways = list(byId("gateways"), byId("gateway"), (item) => item.gateway);

function drawStrip(card) {
  if (!card.inSight || card.drawn === card.item.timeline) return;
  card.drawn = card.item.timeline;
  card.querySelector(".strip").innerHTML = strip(card.drawn);
}

function linkWords({ sensor, latest, activity }) {
  const words = [];
  if (sensor) words.push(LINKS[sensor.link]);
  if (sensor?.rate_hz) words.push(`${Math.round(sensor.rate_hz)} Hz`);
  if (sensor?.battery_percent !== undefined) words.push(`battery ${sensor.battery_percent}%`);
  if (activity === "no_data" && latest) words.push(`last data ${WHEN.format(latest * 1000)}`);
  return words.join(" · ");
}

function drawCard(card) {
  const wearer = card.item;
  const known = Object.hasOwn(ACTIVITIES, wearer.activity);
  const kind = known ? wearer.activity : "other";
  const detail = wearer.detail === "unknown" ? "" : wearer.detail?.replaceAll("_", " ");
  const classes = `card ${kind}${FILTERS.attention(wearer) ? " attention" : ""}`;
  if (card.className !== classes) {
    card.className = classes;
    card.querySelector(".figure path").setAttribute("d", ACTIVITIES[kind].figure);
  }
  card.querySelector(".name").title = wearer.sensor?.device ?? "";
  card.querySelector(".effort").hidden = !wearer.energy_level;
  write(card, {
    ".name": wearer.wearer,
    ".tag": wearer.source === "live" ? "" : wearer.source,
    ".via": picture.gateways.length > 1 ? (wearer.gateway ?? "") : "",
    ".activity": known ? ACTIVITIES[kind].name : wearer.activity,
    ".more": [wearer.cadence && `${wearer.cadence} steps/min`, detail].filter(Boolean).join(" · "),
    ".met": wearer.met?.toFixed(1) ?? "",
    ".level": wearer.energy_level ? `Level ${wearer.energy_level} of 4` : "",
    ".problem": sentence(wearer.problem ?? (lowBattery(wearer) ? "the battery is low" : "")),
    ".link": linkWords(wearer),
  });
  drawStrip(card);
}

function drawGateway(element) {
  const { gateway, online, sensors, sensors_online, broker_connected, backlog_minutes, backlog_age_s, problems } = element.item;
  const healthy = online && broker_connected && !problems.length;
  const backlog = backlog_minutes ? `${counted(backlog_minutes, "minute")}, oldest ${age(backlog_age_s)}` : "None";
  element.classList.toggle("attention", !healthy);
  element.querySelector("dl").hidden = !online;
  write(element, {
    ".name": gateway,
    ".status": healthy ? "Healthy" : online ? "Needs attention" : "Offline",
    ".sensors": `${sensors_online} of ${sensors} sending`,
    ".broker": broker_connected ? "Connected" : "Not connected",
    ".backlog": backlog,
    ".problem": online ? problems.map(sentence).join(" ") : "",
  });
}

function draw() {
  const sought = byId("search").value.trim().toLowerCase();
  const found = picture.wearers.filter(({ wearer, gateway }) => `${wearer} ${gateway ?? ""}`.toLowerCase().includes(sought));
  const shown = found.filter(FILTERS[filter]);
  for (const button of byId("filters").children) {
    button.setAttribute("aria-pressed", button.value === filter);
    write(button, { b: String(found.filter(FILTERS[button.value]).length) });
  }
  listGateways(picture.gateways).forEach(drawGateway);
  listWearers(shown).forEach(drawCard);
  byId("notice").hidden = !picture.notices.length;
  byId("empty").hidden = shown.length > 0;
  write(document, {
    "#notice": picture.notices.map(sentence).join(" "),
    "#empty": picture.wearers.length ? "No wearer matches." : "No wearers yet. They appear here as soon as a sensor sends.",
  });
}

async function refresh() {
  let status = "Live";
  try {
    const response = await fetch("live.json", { signal: AbortSignal.timeout(5000) });
    if (response.ok) picture = await response.json();
    else status = response.status === 401 ? "Signed out. Reload the page." : "The server failed. Retrying…";
  } catch {
    status = "Connection lost. Retrying…";
  }
  document.body.classList.toggle("lost", status !== "Live");
  write(document, { "#connection": status });
  draw();
}

byId("legend").innerHTML = legend();
byId("search").oninput = draw;
for (const button of byId("filters").children) button.onclick = () => ((filter = button.value), draw());
byId("wearers").onclick = ({ target }) => target.closest(".card") && openDay(target.closest(".card").item);

for (;;) {
  if (!document.hidden) await refresh();
  // Half a second after the gateway's tick, so that each answer holds exactly one new second.
  await new Promise((resolve) => setTimeout(resolve, 1000 - ((Date.now() + 500) % 1000)));
}
