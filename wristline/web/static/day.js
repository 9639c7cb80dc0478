// A wearer's day. The server draws it with the code of the HTML report, in this browser's time zone.
const REFRESH_MS = 5000;
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const [dialog, title, date, body] = ["day", "day-title", "date", "day-body"].map((id) => document.getElementById(id));
let shown, timer, drawn;
let asked = 0;

async function load() {
  clearTimeout(timer);
  if (!dialog.open || !date.value) return;
  const mine = ++asked;
  const query = new URLSearchParams({ wearer: shown.wearer, source: shown.source, date: date.value, tz: zone });
  let text = "The server does not answer. Trying again…";
  let ok = false;
  try {
    const response = await fetch(`day?${query}`, { signal: AbortSignal.timeout(10000) });
    text = await response.text();
    ok = response.ok;
  } catch {
    // The text above says so.
  }
  if (mine !== asked) return;
  if (text !== drawn) body[ok ? "innerHTML" : "textContent"] = drawn = text;
  timer = setTimeout(load, REFRESH_MS);
}

/** Opens the day of the wearer's latest data, which for a replay may be years ago. */
export function openDay(wearer) {
  shown = wearer;
  title.textContent = wearer.source === "live" ? wearer.wearer : `${wearer.wearer} (${wearer.source})`;
  const latest = wearer.latest ? new Date(wearer.latest * 1000) : new Date();
  date.valueAsNumber = Date.UTC(latest.getFullYear(), latest.getMonth(), latest.getDate());
  body.textContent = drawn = "Loading…";
  dialog.showModal();
  load();
}

date.onchange = load;
document.getElementById("earlier").onclick = () => (date.stepDown(), load());
document.getElementById("later").onclick = () => (date.stepUp(), load());
document.getElementById("close").onclick = () => dialog.close();
