"use strict";
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];

  // For browsers that cannot open a fold by a style sheet.
  let closed = [];
  addEventListener("beforeprint", () => {
    closed = all("details:not([open])");
    for (const fold of closed) fold.open = true;
  });
  addEventListener("afterprint", () => {
    for (const fold of closed) fold.open = false;
  });

  // The embedded image is shown, since the report may have been sent without its folder.
  for (const link of all("a.enlarge")) {
    link.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      const dialog = document.getElementById("full-size");
      dialog.lastElementChild.replaceChildren(link.firstElementChild.cloneNode());
      dialog.showModal();
    });
  }

  const firstRows = 50;
  for (const part of all(".every-site")) {
    const [search, status, more, body] = ["input", "output", ".more", "tbody"].map((s) => part.querySelector(s));
    const headings = all("thead th", part);
    let most = firstRows;

    // Rows are hidden on the screen only, so that a print has them all.
    function filter() {
      const wanted = search.value.trim().toLowerCase();
      let found = 0;
      for (const row of body.rows) {
        const matches = [0, 1].some((i) => row.cells[i].textContent.toLowerCase().includes(wanted));
        row.classList.toggle("unlisted", !matches || ++found > most);
      }
      status.value = `${Math.min(found, most)} of ${body.rows.length} sites shown`;
      more.hidden = found <= most;
    }

    function sort(heading, column) {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const names = new Intl.Collator(undefined, { numeric: true });
      const compare = (a, b) => {
        if (!column) return sign * names.compare(a.textContent, b.textContent);
        const [x, y] = [a.dataset.value, b.dataset.value];
        return x && y ? sign * (x - y) : !x - !y; // an unknown value comes last either way
      };
      body.append(...[...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column])));
      filter();
    }

    headings.forEach((heading, column) => {
      const button = document.createElement("button");
      button.append(...heading.childNodes);
      button.addEventListener("click", () => sort(heading, column));
      heading.append(button);
    });
    search.addEventListener("input", filter);
    more.addEventListener("click", () => {
      most = Infinity;
      filter();
    });
    part.querySelector(".controls").hidden = false;
    filter();
  }
})();
