// How each activity looks. Each has a height of its own in a strip, so the strip reads without colour.
const head = (x, y) => `M${x} ${y - 1.2}a1.2 1.2 0 1 0 .01 0`;

export const ACTIVITIES = {
  sit: { letter: "s", name: "Sitting", height: 5, figure: `${head(9, 4)}M9 8.5v6.5h7v6M9 10l5 2M5 12v9` },
  stand: { letter: "t", name: "Standing", height: 9, figure: `${head(12, 3.5)}M12 8v6l-2 8M12 14l2 8M8 14l1.5-6h5l1.5 6` },
  other: { letter: "o", name: "Other", height: 12, figure: `${head(9, 3.5)}M9 8v6l-2.5 8M9 14l2.5 8M9 9l3 3h3M15 7.5h5v5h-5z` },
  walk: { letter: "w", name: "Walking", height: 16, figure: `${head(13, 3.5)}M12.5 8l-1.5 6 3.5 3.5 1 4.5M11 14l-1 4-3 4M7 13l1.5-3.5 4-1.5 2 3.5 3 1` },
  run: { letter: "r", name: "Running", height: 20, figure: `${head(16, 3.5)}M14 8l-3 6 4.5 2.5-1 5.5M11 14l-2 4-5-1M6.5 10.5l2.5-3 5 .5 2 3.5h4` },
  downstairs: { letter: "d", name: "Downstairs", height: 24, figure: "M3 9h4.5v4h4.5v4h4.5v4h4.5M13 3l7 7M20 5v5h-5" },
  upstairs: { letter: "u", name: "Upstairs", height: 28, figure: "M3 21h4.5v-4h4.5v-4h4.5v-4h4.5M4 10l7-7M6 3h5v5" },
  not_worn: { letter: "n", name: "Not worn", height: 1.5, figure: "M8 8h8v8h-8zM10 8v-5h4v5M10 16v5h4v-5M3 21l18-18" },
  no_data: { letter: "-", name: "No data", height: 0, figure: "M5 12h.01M12 12h.01M19 12h.01" },
};

const BY_LETTER = Object.fromEntries(Object.entries(ACTIVITIES).map(([key, look]) => [look.letter, key]));

/** SVG for a timeline: a letter is a second, and one unit wide. No data is a dotted line. */
export function strip(timeline) {
  const paths = {};
  for (const { 0: run, 1: letter, index } of timeline.matchAll(/(.)\1*/g)) {
    const key = BY_LETTER[letter];
    const { height } = ACTIVITIES[key];
    const shape = height ? `M${index} 28v-${height}h${run.length}v${height}z` : `M${index} 14h${run.length}`;
    paths[key] = (paths[key] ?? "") + shape;
  }
  return Object.entries(paths).map(([key, shape]) => `<path class="${key}" d="${shape}"/>`).join("");
}

export function legend() {
  const entry = ({ letter, name }) => `<li><svg viewBox="0 0 17 28" aria-hidden="true">${strip(letter.repeat(17))}</svg>${name}</li>`;
  return Object.values(ACTIVITIES).map(entry).join("");
}
