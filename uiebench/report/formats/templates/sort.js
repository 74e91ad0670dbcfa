document.addEventListener("click", (event) => {
  const heading = event.target.closest("th[scope=col]");
  if (!heading) return;
  const numeric = heading.classList.contains("n");
  const was = heading.getAttribute("aria-sort");
  const descending = was ? was === "ascending" : numeric;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return numeric ? cell.dataset.v : cell.textContent;
  };
  const order = (a, b) => (numeric ? a - b : a.localeCompare(b, undefined, { numeric: true }));
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows];
  const filled = rows.filter(key).sort((a, b) => (descending ? -1 : 1) * order(key(a), key(b)));
  // Rows with no value, such as failed ones, stay last either way.
  body.append(...filled, ...rows.filter((row) => !key(row)));
});
