// Sorts a table by the column whose heading is clicked. Missing figures stay at the bottom.
"use strict";

// Marks `heading` as the one to sort by, and returns 1 for ascending or -1 for descending.
function turnSortArrow(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  return sign;
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("table.sortable th");
  if (!heading) return;
  const table = heading.closest("table");
  const sign = turnSortArrow(heading);
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (!heading.classList.contains("number")) {
      return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    }
    const [x, y] = [a, b].map((cell) => Number(cell.dataset.value));
    return Number.isNaN(x) - Number.isNaN(y) || sign * (x - y) || 0;
  };
  const body = table.tBodies[0];
  for (const row of [...body.rows].sort(compare)) body.append(row);
});
