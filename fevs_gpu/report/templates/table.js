const body = document.querySelector("tbody");
const rows = [...body.rows];
const headings = [...document.querySelectorAll("#headings th")];
const search = document.querySelector("#search");
const collator = new Intl.Collator("en", { numeric: true });

const number = (cell) => Number(cell.dataset.value.replace("inf", "Infinity"));

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = (a, b) => {
    if (!heading.matches(".number")) return sign * collator.compare(a.textContent, b.textContent);
    const [x, y] = [number(a), number(b)];
    return isNaN(x) - isNaN(y) || sign * ((x > y) - (x < y)); // blanks stay last
  };
  const column = heading.cellIndex;
  body.replaceChildren(...[...rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const cells = [...row.querySelectorAll("td:not([data-value])")];
    const text = cells.map((cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector("#shown").value = search.value ? `${shown} of ${rows.length} rows` : "";
}

headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
search.addEventListener("input", filter);
