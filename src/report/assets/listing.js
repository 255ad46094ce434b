// Draws the code. A long function is drawn only near the window, so the page stays quick at any size.
const [valueNames, laneCounts, passages] = JSON.parse(document.getElementById("code-data").textContent);
const listing = document.querySelector(".listing");
const LINE_HEIGHT = 18;
const SHEET_LINES = 60;
// A function of up to this many lines is drawn whole, so that the browser's own search finds any of them.
const DRAWN_WHOLE = 1200;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function drawValue(value, name) {
  const mention = Object.assign(make("var", "", name), { tabIndex: 0, role: "button" });
  mention.dataset.v = value;
  return mention;
}

function drawPart(part) {
  if (typeof part === "string") return part;
  return typeof part === "number" ? drawValue(part, valueNames[part]) : make("small", "", `:${part[0]}`);
}

function drawBar([lane, top, bottom, value, [left, width] = [0, 1]]) {
  const bar = make("i", value === null ? "" : `c${value % 8}`);
  bar.style.cssText = `--x:${lane + left};--w:${width};grid-row:${top + 1}/${bottom + 1}`;
  if (value !== null) {
    bar.dataset.v = value;
    bar.title = valueNames[value];
    // A name that is cut short would read as another value's, so it is shown whole or not at all.
    const fits = width === 1 && bar.title.length * 5.2 + 1 <= ((bottom - top) * LINE_HEIGHT) / 2;
    if (fits) bar.textContent = bar.title;
  }
  return bar;
}

// Lines wrap, so they differ in height. Each takes two rows of a grid, and a bar spans the rows that it is live in.
function drawPassage(index) {
  const columns = passages[index].sides.map(([lines, bars], side) => {
    const drawn = lines.map(([kind, parts], row) => {
      const line = make("div", `line ${kind}`, ...parts.map(drawPart));
      line.id = `l${index}-${side}-${row}`;
      if (kind) line.dataset.kind = kind;
      return line;
    });
    const rows = make("div", "rows", ...drawn, ...bars.map(drawBar));
    rows.style.cssText = `--lanes:${laneCounts[side]};--halves:${2 * Math.max(lines.length, 1)}`;
    return make("div", "", rows);
  });
  const passage = make("div", "passage", make("div", "sides", ...columns));
  passage.insertAdjacentHTML("afterbegin", passages[index].heading);
  return passage;
}

// A sheet is a run of passages that are drawn and dropped together.
const sheets = [];
const sheetOfPassage = passages.map((passage, index) => {
  if (!(sheets.at(-1)?.lines < SHEET_LINES)) sheets.push(Object.assign(make("div", "sheet"), { passages: [], lines: 0 }));
  const sheet = sheets.at(-1);
  sheet.passages.push(index);
  sheet.lines += Math.max(1, ...passage.sides.map(([lines]) => lines.length)) + (passage.heading ? 1 : 0);
  return sheet;
});

function drawSheet(sheet) {
  if (sheet.firstChild) return;
  sheet.append(...sheet.passages.map(drawPassage));
  sheet.style.height = "";
}

function dropSheet(sheet, height) {
  if (!sheet.firstChild || sheet.contains(document.activeElement)) return;
  sheet.style.height = `${height}px`;
  sheet.replaceChildren();
}

// Draws a passage and what the window will show around it, so that scrolling there lands true.
function drawAround(passage) {
  const position = sheets.indexOf(sheetOfPassage[passage]);
  sheets.slice(Math.max(position - 1, 0), position + 2).forEach(drawSheet);
}

const showLanes = document.getElementById("show-lanes");
showLanes.checked = innerWidth >= 450 * laneCounts.length;
showLanes.addEventListener("change", () => listing.classList.toggle("no-lanes", !showLanes.checked));
listing.classList.toggle("no-lanes", !showLanes.checked);

if (sheets.reduce((lines, sheet) => lines + sheet.lines, 0) <= DRAWN_WHOLE) {
  sheets.forEach(drawSheet);
} else {
  const moved = (it) => (it.isIntersecting ? drawSheet(it.target) : dropSheet(it.target, it.boundingClientRect.height));
  const watcher = new IntersectionObserver((entries) => entries.forEach(moved), { rootMargin: "50% 0px" });
  for (const sheet of sheets) {
    sheet.style.height = `${sheet.lines * LINE_HEIGHT}px`;
    watcher.observe(sheet);
  }
  listing.before(make("p", "note", "The browser's own search sees only the code near the window. Follow a value to find it."));
}
listing.append(...sheets);
