// A chosen cluster, as the table of clusters has it: terms, most typical and most cited documents, and years.
import { element, grouped } from "./dom.js";
import { documentRow } from "./rows.js";

function yearsView(years, colour) {
  const most = Math.max(...years.map(([, count]) => count));
  return years.map(([year, count]) => {
    const bar = element("span", { className: "bar" });
    Object.assign(bar.style, { width: `${(100 * count) / most}%`, background: colour });
    return element("li", {}, element("span", {}, `${year}`), bar, element("span", {}, grouped(count)));
  });
}

export function summaryView({ summary: { terms, typical, cited, years }, mark }) {
  const part = (heading, items, content) => (items.length ? [element("h3", {}, heading), ...content] : []);
  const citedRow = ([position, times]) => documentRow(position, grouped(times));
  return element(
    "div",
    { className: "summary" },
    ...part("Terms", terms, [element("p", { dir: "auto" }, terms.join(", "))]),
    ...part("Most typical", typical, typical.map((position) => documentRow(position))),
    ...part("Most cited", cited, cited.map(citedRow)),
    ...part("By year", years, [element("ul", { className: "years" }, ...yearsView(years, mark.colour))]),
  );
}
