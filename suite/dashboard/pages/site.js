const form = document.querySelector(".filters");
const controls = form ? [...form.elements] : [];
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const FIELDS = ["run", "mode", "device", "dtype"];
let chosen = {};

const fits = (where) =>
  Object.entries(where).every(([name, value]) => {
    if (!chosen[name]) return true;
    if (name !== "q") return [value].flat().includes(chosen[name]);
    return chosen.q.toLowerCase().split(/\s+/).every((word) => value.toLowerCase().includes(word));
  });

// Counts a table cell's statuses again, and returns those that are left.
function recount(cell) {
  const counts = {};
  for (const [run, mode, device, dtype, status, count] of (cell.parts ??= JSON.parse(cell.dataset.parts)))
    if (fits({ run, mode, device, dtype })) counts[status] = (counts[status] ?? 0) + count;
  for (const chip of all("[data-status]", cell)) {
    chip.hidden = !counts[chip.dataset.status];
    chip.querySelector("b").textContent = (counts[chip.dataset.status] ?? 0).toLocaleString("en");
  }
  cell.firstElementChild.hidden = !Object.keys(counts).length;
  return Object.keys(counts);
}

function filter() {
  chosen = Object.fromEntries(controls.filter((c) => c.value).map((c) => [c.name, c.value]));
  for (const element of all("[data-where]")) element.hidden = !fits((element.where ??= JSON.parse(element.dataset.where)));
  for (const row of all(".counted")) {
    const left = all("[data-parts]", row).flatMap(recount);
    row.hidden ||= !left.some((status) => !chosen.show || ["crash", "fail", "known"].includes(status));
  }
  for (const group of all("[data-group]")) group.hidden = !group.querySelector(".item:not([hidden])");
  if (form) document.getElementById("nothing").hidden = !document.querySelector(".item") || !!document.querySelector(".item:not([hidden])");
  all(".chart.drawn").forEach(draw);
}

// The charting library is large, so it loads only once a chart comes into view.
let library;
async function draw(element) {
  await (library ??= new Promise((onload) =>
    document.head.append(Object.assign(document.createElement("script"), { src: `${document.body.dataset.root}plotly.min.js`, onload }))));
  const { data, layout } = JSON.parse(element.nextElementSibling.textContent);
  const seen = new Set();
  const traces = data.filter((trace) => fits(trace.meta ?? {})).map(({ meta, ...trace }) => (
    { ...trace, legendgroup: trace.name, showlegend: !seen.has(trace.name) && !!seen.add(trace.name) }));
  const axis = { gridcolor: "rgba(128,128,128,0.2)", zeroline: false, fixedrange: true, automargin: true };
  await Plotly.react(element, traces, {
    ...layout,
    margin: { l: 10, r: 30, t: 10, b: 10 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: getComputedStyle(document.body).color, family: "system-ui, sans-serif" },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", tracegroupgap: 0, font: { size: 11 } },
    hovermode: "closest",
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  }, { displayModeBar: false, responsive: true });
  element.classList.add("drawn");
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    draw(target);
  }
}, { rootMargin: "600px" });
all(".chart").forEach((element) => watcher.observe(element));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => all(".chart.drawn").forEach(draw));

const given = new URLSearchParams(location.search);
for (const control of controls) {
  const value = given.get(control.name) ?? "";
  // A link may name what this site lacks. Showing everything under that address would mislead.
  if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value, value));
  control.value = value;
}
form?.addEventListener("submit", (event) => event.preventDefault());
form?.addEventListener("input", () => {
  filter();
  history.replaceState(null, "", `${location.pathname}${Object.keys(chosen).length ? "?" : ""}${new URLSearchParams(chosen)}${location.hash}`);
});

// The filters follow the reader from page to page.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href*='.html']");
  if (!link || link.hash || link.pathname.includes("/asv/")) return;
  const address = new URL(link.href);
  for (const name of [...FIELDS, ...(link.closest(".tabs") ? ["q"] : [])])
    chosen[name] ? address.searchParams.set(name, chosen[name]) : address.searchParams.delete(name);
  link.href = address;
});
filter();
