// Lists the decisions, and follows a value through the page by mouse or keyboard.
const LISTED = 300;
const followRule = document.head.appendChild(document.createElement("style"));
const field = document.getElementById("value");
const statusLine = document.getElementById("following");
let followed = null;
// The line that Next and Previous last led to or that was clicked, as [passage, side, row].
let cursor = null;

const logs = [...document.querySelectorAll("ol.log")].map((list) => {
  const [marked, decisions] = JSON.parse(document.getElementById(`${list.id}-data`).textContent);
  const log = { list, decisions, marked };
  list.previousElementSibling.addEventListener("click", (event) => {
    if (event.target.value) listDecisions(log, log.wanted[log.first + Number(event.target.value) * LISTED]?.[0] ?? 0, 0);
  });
  return log;
});

// A word is text, or a value with the name of its range. A decision that can be opened also comes as HTML.
function drawDecision(log, [step, words, html]) {
  const item = Object.assign(make("li", log.marked.includes(step) ? "parting" : ""), { id: `${log.list.id}-${step}`, value: step });
  if (html) item.innerHTML = html;
  else item.append(...words.map((it) => (typeof it === "string" ? it : it[1] && drawValue(...it))));
  return item;
}

// Lists a page of the decisions about the followed value, starting `before` places above `step`.
function listDecisions(log, step, before) {
  const isAbout = ([, words]) => words.some((it) => it[0] === followed);
  log.wanted = followed === null ? log.decisions : log.decisions.filter(isAbout);
  const position = log.wanted.findIndex(([number]) => number >= step);
  log.first = log.wanted.length <= LISTED ? 0 : Math.max(position - before, 0);
  const page = log.wanted.slice(log.first, log.first + LISTED);
  log.list.replaceChildren(...page.map((decision) => drawDecision(log, decision)));
  log.list.scrollTop = 0;
  const [count, earlier, later] = log.list.previousElementSibling.children;
  const about = followed === null ? "" : ` about ${valueNames[followed]}`;
  const range = page.length < log.wanted.length ? `${log.first + 1} to ${log.first + page.length} of ` : "";
  count.textContent = `Decisions${about}: ${range}${log.wanted.length}`;
  earlier.hidden = log.first === 0;
  later.hidden = log.first + LISTED >= log.wanted.length;
}

function follow(value) {
  followed = value;
  const name = value === null ? "" : valueNames[value];
  field.value = name;
  statusLine.textContent = value === null ? "Or choose one in the code." : `Following ${name}`;
  document.body.classList.toggle("following", value !== null);
  followRule.textContent = `
    var[data-v="${value}"] { background: var(--mark); outline: 1px solid #b89b00; }
    .following .rows i[data-v="${value}"] { color: inherit; background: var(--mark); outline: 1px solid black; }`;
  const holds = ({ sides }) =>
    sides.some(([lines, bars]) => bars.some((bar) => bar[3] === value) || lines.some(([, parts]) => parts.includes(value)));
  outlineBlocks(new Set(value === null ? [] : passages.filter(holds).map((passage) => passage.block)));
  for (const log of logs) listDecisions(log, value === null ? (log.marked[0] ?? 0) : 0, 5);
}

const placeOf = (line) => line.id.slice(1).split("-").map(Number);
const lineAt = (place) => document.getElementById(`l${place.join("-")}`);
const order = (a, b) => a[0] - b[0] || a[2] - b[2];

function mentions(side) {
  const rows = (passage, index) =>
    passage.sides[side][0].flatMap(([, parts], row) => (parts.includes(followed) ? [[index, side, row]] : []));
  return passages.flatMap(rows);
}

// Where the reader is: at the cursor while that can be seen, and otherwise just above the first line in view.
function readersPlace(side) {
  const top = document.querySelector(".heads").getBoundingClientRect().bottom;
  const isInView = (element) => {
    const box = element.getBoundingClientRect();
    return box.bottom > top && box.top < innerHeight;
  };
  if (cursor && lineAt(cursor) && isInView(lineAt(cursor))) return cursor;
  const sheet = sheets.find(isInView);
  if (!sheet) return [-1, side, 0];
  drawSheet(sheet);
  const line = [...sheet.querySelectorAll(".line")].find((it) => placeOf(it)[1] === side && isInView(it));
  return line ? placeOf(line).with(2, placeOf(line)[2] - 0.5) : [sheet.passages.at(-1) + 1, side, -1];
}

// Goes to the next mention of the followed value, or with -1 to the one before. It keeps to one side, and wraps round.
function step(direction) {
  if (followed === null) return;
  const found = [cursor?.[1] ?? 0, ...laneCounts.keys()].filter((side) => side < laneCounts.length).map(mentions).find((it) => it.length);
  if (!found) {
    statusLine.textContent = `No line names ${valueNames[followed]}.`;
    return;
  }
  const from = readersPlace(found[0][1]);
  const inOrder = direction > 0 ? found : found.toReversed();
  cursor = inOrder.find((it) => direction * order(it, from) > 0) ?? inOrder[0];
  drawAround(cursor[0]);
  const mention = lineAt(cursor).querySelector(`var[data-v="${followed}"]`);
  mention.focus({ preventScroll: true });
  mention.scrollIntoView({ block: "center" });
  statusLine.textContent = `Following ${valueNames[followed]}: ${found.indexOf(cursor) + 1} of ${found.length}`;
}

function choose(mention) {
  const [value, line] = [Number(mention.dataset.v), mention.closest(".line")];
  const inLog = mention.closest("ol.log");
  cursor = line && placeOf(line);
  follow(value === followed ? null : value);
  // The list is drawn afresh, which would leave the keyboard nowhere.
  inLog?.querySelector(`var[data-v="${value}"]`)?.focus();
}

// Draws what a link leads to, before the browser goes there.
function reveal(hash) {
  const [, kind, number, decision] = hash.match(/^#([bnd])(\d+)(?:-(\d+))?$/) ?? [];
  if (kind === "b") drawAround(passages.findIndex((passage) => passage.block === Number(number)));
  if (kind === "n" && graphNodes[number]) centreOnBlock(number);
  if (kind === "d") {
    follow(null);
    for (const log of logs.filter((it) => it.list.id === `d${number}`)) listDecisions(log, Number(decision), 5);
  }
}

document.addEventListener("click", (event) => {
  const mention = event.target.closest("[data-v]");
  const link = event.target.closest("a[href]");
  if (mention) {
    // A click on a value must not also open or close the decision that names it.
    event.preventDefault();
    choose(mention);
  } else if (link) {
    reveal(link.getAttribute("href"));
  }
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const onPage = { n: () => step(1), p: () => step(-1), "/": () => field.select() };
  if (event.target.matches("var")) onPage.Enter = onPage[" "] = () => choose(event.target);
  const action = event.key === "Escape" ? () => follow(null) : event.target !== field && onPage[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});

field.form.addEventListener("submit", (event) => {
  event.preventDefault();
  const name = `%${field.value.trim().replace(/^%|#.*/g, "")}`;
  if (!valueNames.includes(name)) {
    statusLine.textContent = `There is no value ${name}.`;
    return;
  }
  follow(valueNames.indexOf(name));
  step(1);
});
document.getElementById("next").addEventListener("click", () => step(1));
document.getElementById("previous").addEventListener("click", () => step(-1));
document.getElementById("stop").addEventListener("click", () => follow(null));

function goToHash() {
  reveal(location.hash);
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}
addEventListener("hashchange", () => document.getElementById(location.hash.slice(1)) ?? goToHash());
follow(null);
goToHash();
