// The table of functions: filters and sorts the data, and draws only the first rows.
(() => {
  const section = document.getElementById("functions");
  const source = document.getElementById("function-data");
  if (!source) return;
  const PAGE = 25;
  const { functions, variants, rows } = JSON.parse(source.textContent);
  const filters = document.getElementById("filters");

  // The file names no folder, so a run can be moved. Opened from disk, it points its commands at where it now is.
  let run = ".";
  if (location.protocol === "file:" && !location.host) {
    const folder = decodeURIComponent(new URL(".", location.href).pathname).replace(/^\/(?=[A-Za-z]:\/)/, "");
    run = /^[\w./-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
    document.getElementById("where").remove();
  }

  const entries = rows.map(([index, variant, baseline, value]) => {
    const [name, place, flags] = functions[index];
    const cells = [name, place, variants[variant][0], baseline, value, value - baseline, (value + 1) / (baseline + 1)];
    return { cells, variant, flags, words: `${name} ${place}`.toLowerCase() };
  });
  const collator = new Intl.Collator("en", { numeric: true });
  const amount = new Intl.NumberFormat("en", {
    maximumSignificantDigits: 4,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision",
    useGrouping: false,
  });
  let limit = PAGE;

  function sort(column, sign) {
    const compare = column > 2 ? (a, b) => a - b : collator.compare;
    entries.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
  }

  function draw() {
    const { text, variant, direction } = filters.elements;
    const words = text.value.toLowerCase().split(/\s+/);
    const wanted = entries.filter(
      (entry) =>
        (!variant.value || entry.variant === Number(variant.value)) &&
        (!direction.value || Math.sign(entry.cells[5]) === Number(direction.value)) &&
        words.every((word) => entry.words.includes(word)),
    );
    const body = section.querySelector("tbody");
    body.replaceChildren();
    for (const entry of wanted.slice(0, limit)) {
      const row = body.insertRow();
      entry.cells.forEach((value, column) => {
        const cell = row.insertCell();
        cell.textContent = column === 6 ? value.toFixed(4) : column > 2 ? amount.format(value) : value;
        cell.className = column > 2 ? "number" : "";
      });
      const command = `overspill explain ${run} ${entry.flags} ${variants[entry.variant][1]}`;
      const button = Object.assign(document.createElement("button"), { textContent: "Copy", title: command });
      button.addEventListener("click", () => copy(button, command));
      row.insertCell().append(button);
    }
    document.getElementById("shown").textContent = `${body.rows.length} of ${wanted.length} rows.`;
    document.getElementById("more").hidden = wanted.length <= limit;
  }

  // The command is also shown, selected, since a browser may refuse the clipboard.
  async function copy(button, command) {
    section.querySelector("tr.command")?.remove();
    const row = button.closest("tr");
    const shown = Object.assign(row.parentNode.insertRow(row.sectionRowIndex + 1), { className: "command" });
    const cell = Object.assign(shown.insertCell(), { colSpan: row.cells.length, textContent: command });
    getSelection().selectAllChildren(cell);
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
  }

  filters.addEventListener("input", () => ((limit = PAGE), draw()));
  filters.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("more").addEventListener("click", () => ((limit *= 4), draw()));
  section.querySelector("thead").addEventListener("click", (event) => {
    const heading = event.target.closest("th:has(button)");
    if (heading) sort(heading.cellIndex, turnSortArrow(heading));
    draw();
  });
  sort(6, -1);
  draw();
})();
