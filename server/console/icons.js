// Line icons on a grid of 24.

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const FRAME = "M4 8V6a2 2 0 0 1 2-2h2M16 4h2a2 2 0 0 1 2 2v2M20 16v2a2 2 0 0 1-2 2h-2" +
  "M8 20H6a2 2 0 0 1-2-2v-2";
const SQUARE = "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z";

const PATHS = {
  add: "M12 5v14M5 12h14",
  alert: `${circle(12, 12, 9)}M12 7.5v5.5M12 16.3v.1`,
  back: "M14 6l-6 6 6 6",
  broker: `${circle(12, 12, 1.5)}M8.2 8.2a5.4 5.4 0 0 0 0 7.6M15.8 8.2a5.4 5.4 0 0 1 0 7.6` +
    "M5.3 5.3a9.5 9.5 0 0 0 0 13.4M18.7 5.3a9.5 9.5 0 0 1 0 13.4",
  camera: "M5 7h2.5L9 4.5h6L16.5 7H19a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V9" +
    `a2 2 0 0 1 2-2z${circle(12, 12.5, 3.25)}`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  collections: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  conflicts: "M12 4l9 15.5H3zM12 10v4.5M12 17v.1",
  copy: "M10 9h9a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1z" +
    "M5 15a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1h9a1 1 0 0 1 1 1",
  crop: "M7 3v12a2 2 0 0 0 2 2h12M3 7h12a2 2 0 0 1 2 2v12",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  edit: "M4 20l1-4.5L16 4.5a2.47 2.47 0 0 1 3.5 3.5L8.5 19zM14 6.5l3.5 3.5",
  enrol: `${circle(10, 8, 3.5)}M3.5 20a6.5 6 0 0 1 13 0M19 8v6M16 11h6`,
  flip: "M4.5 10A7.7 7.7 0 0 1 19 8.5M19.5 4v4.5H15M19.5 14A7.7 7.7 0 0 1 5 15.5" +
    "M4.5 20v-4.5H9",
  folder: "M5 5h4.5l2 2.5H19a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2z",
  history: `${circle(12, 12, 8.5)}M12 7.5V12l3 2`,
  identify: `${FRAME}${circle(12, 10, 2.3)}M8.3 16.3a4 3.2 0 0 1 7.4 0`,
  info: `${circle(12, 12, 9)}M12 11v5.5M12 7.7v.1`,
  key: `${circle(8, 15.5, 4)}M11 12.5L19.5 4M16.5 7l3 3`,
  leave: "M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M16 8l4 4-4 4M20 12H10",
  link: "M10 14a4 4 0 0 0 5.7 0l3-3A4 4 0 0 0 13 5.3l-1 1M14 10a4 4 0 0 0-5.7 0l-3 3" +
    "A4 4 0 0 0 11 18.7l1-1",
  list: "M9 7h11M9 12h11M9 17h11M4.5 7v.1M4.5 12v.1M4.5 17v.1",
  matrix: `${SQUARE}M4 9.3h16M4 14.7h16M9.3 4v16M14.7 4v16`,
  merge: "M4 6h3l6 6h7M4 18h3l6-6M16.5 8.5L20 12l-3.5 3.5",
  model: "M4 4v14a2 2 0 0 0 2 2h14M8 15c3 0 3-8 5.5-8S16 15 20 15",
  move: "M4 12h11M11 8l4 4-4 4M14 4h4a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2h-4",
  pause: "M9 6v12M15 6v12",
  people: `${circle(9, 8, 3.5)}M2.5 20a6.5 6 0 0 1 13 0M15.5 4.7a3.5 3.5 0 0 1 0 6.6` +
    "M18 14.7a6 6 0 0 1 3.5 5.3",
  person: `${circle(12, 8.5, 4)}M4.5 21a7.5 6.5 0 0 1 15 0`,
  photo: `${SQUARE}${circle(9, 9.5, 1.5)}M20 15l-4.5-4L6 20`,
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  settings: `M4 8h8M17 8h3M4 16h3M12 16h8${circle(14.5, 8, 2.5)}${circle(9.5, 16, 2.5)}`,
  sightings: "M2.5 12C4.5 8 8 5.5 12 5.5s7.5 2.5 9.5 6.5c-2 4-5.5 6.5-9.5 6.5S4.5 16 2.5 12z" +
    circle(12, 12, 2.75),
  trash: "M4 7h16M9 7V4h6v3M6 7l1 12a1 1 0 0 0 1 1h8a1 1 0 0 0 1-1l1-12M10 11v5M14 11v5",
};

export function icon(name) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = create("svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(create("path")).setAttribute("d", PATHS[name]);
  return svg;
}
