// The filter on a static site's first page.
const box = document.querySelector(".query");
const rows = [...document.querySelectorAll(".cards li")];
box.hidden = false;
box.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  document.querySelector(".tally").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
});
