// Sorts and filters the table of gates. The page is complete without it.
const table = document.getElementById("gates");
if (table) {
  const [filter, status, shown] = ["filter", "status", "shown"].map((id) => document.getElementById(id));
  const rows = [...table.tBodies[0].rows];
  const names = rows.map((row) => row.cells[1].textContent.toLowerCase());
  const refresh = () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => {
      row.hidden = !words.every((word) => names[index].includes(word)) || (status.value !== "" && row.dataset.status !== status.value);
    });
    shown.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  };
  filter.addEventListener("input", refresh);
  status.addEventListener("change", refresh);
  refresh();

  const headers = [...table.tHead.rows[0].cells];
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const order = (a, b) => (a.dataset.sort ? a.dataset.sort - b.dataset.sort : compare(a.textContent, b.textContent));
      table.tBodies[0].replaceChildren(...[...rows].sort((a, b) => sign * order(a.cells[column], b.cells[column])));
    });
  });
}
