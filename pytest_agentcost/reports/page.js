"use strict";
const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const PAGE = 100;

// Strings become text nodes, so nothing from a report is ever parsed as HTML.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const count = (value) => value.toLocaleString("en-US");
const signed = (value, format) => (value ? (value > 0 ? "+" : "−") + format(Math.abs(value)) : "–");
const tone = (value) => (value > 0 ? "bad" : value < 0 ? "good" : "quiet");
const cents = (value) => (Math.abs(value) < 5e-7 ? 0 : value);
function dollars(value) {
  if (value === null) return "no price";
  const places = value >= 1 || !value ? 2 : value >= 0.001 ? 4 : 6;
  return "$" + value.toLocaleString("en-US", { minimumFractionDigits: places, maximumFractionDigits: places });
}

const columns = [
  { title: "Test", key: (run) => run.id, ascending: true },
  { title: "Result", key: (run) => run.failed, show: (run) => run.outcome, tone: (run) => (run.failed ? "bad" : "good") },
  { title: "Steps", key: (run) => run.steps.length, show: (run) => count(run.steps.length), wide: true },
  { title: "Input", key: (run) => run.input, show: (run) => (run.estimated ? "~" : "") + count(run.input), wide: true },
  { title: "Δ input", key: (run) => run.tokenChange, show: (run) => signed(run.tokenChange, count), tone: (run) => tone(run.tokenChange), wide: true },
  { title: "Cost", key: (run) => run.cost ?? -1, show: (run) => dollars(run.cost) },
  { title: "Δ cost", key: (run) => run.costChange, show: (run) => signed(cents(run.costChange), dollars), tone: (run) => tone(cents(run.costChange)) },
  report.runs.some((run) => run.monthly !== null) &&
    { title: "Δ a month", key: (run) => run.monthly ?? 0, show: (run) => signed(cents(run.monthly), dollars), tone: (run) => tone(cents(run.monthly)), wide: true },
  { title: "Recorded", key: (run) => run.recorded, show: (run) => run.recorded, wide: true },
].filter(Boolean);

const groupOf = (step, several) => (step ? [step[6], several && `conversation ${step[7]}`].filter(Boolean).join(", ") : "");

function chart(title, run, series, parts, label, baseline = []) {
  const widest = [...run.steps.map((step) => step[0]), ...baseline].reduce((a, b) => Math.max(a, b), 1);
  const piece = (className, tokens, name, colour) => {
    const element = make("div", className);
    element.style.width = `${(100 * tokens) / widest}%`;
    if (colour) element.style.background = `var(--${colour})`;
    element.title = `${name}: ${count(tokens)} tokens`;
    return element;
  };
  const steps = make("div", "steps");
  const several = run.steps.some((step) => step[7] > 1);
  for (let at = 0; at < Math.max(run.steps.length, baseline.length); at++) {
    const step = run.steps[at];
    const pieces = step ? parts(step).flatMap((tokens, index) => (tokens > 0 ? [piece("", tokens, ...series[index])] : [])) : [];
    const bars = make("div", "", make("div", "bar", ...pieces));
    if (baseline.length) bars.append(piece("was", baseline[at] ?? 0, "baseline"));
    const [before, group] = [at - 1, at].map((place) => groupOf(run.steps[place], several));
    if (group && group !== before) steps.append(make("div", "quiet", group));
    steps.append(make("div", "step", make("span", "quiet", String(at + 1)), bars, make("span", "", step ? label(step) : "gone")));
  }
  const legend = make("div", "legend");
  for (const [name, colour] of series) {
    const swatch = make("i");
    swatch.style.background = `var(--${colour})`;
    legend.append(make("span", "", swatch, name));
  }
  if (baseline.length) legend.append(make("span", "", make("i", "was"), "baseline"));
  return make("section", "", make("h3", "", title), steps, legend);
}

function detail(run) {
  const sources = run.sources.map((name, at) => [name, `c${at % 8}`]);
  const cell = make(
    "td", "",
    ...run.violations.map((line) => make("p", "bad", line)),
    ...run.causes.map((line) => make("p", "", make("b", "", "Why: "), line)),
    ...run.parts.map((line) => make("p", "", line)),
  );
  if (run.steps.length) {
    cell.append(
      make(
        "div", "charts",
        chart("Input by source, against the baseline", run, sources, (step) => step[5], (step) => count(step[0]), run.baseline),
        chart("Re-sent and new", run, [["re-sent", "grey"], ["new", "c4"]], ([input, resent]) => [resent, input - resent],
          ([input, resent]) => `${Math.round((100 * (input - resent)) / (input || 1))}% new`),
        chart("Cache and cost", run, [["cache read", "c1"], ["cache write", "c3"], ["uncached", "grey"]],
          ([input, , read, write]) => [read, write, input - read - write], (step) => dollars(step[4])),
      ),
      make("p", "quiet", run.totals),
    );
  }
  cell.append(make("ul", "quiet", ...run.notes.map((line) => make("li", "", line))));
  cell.colSpan = [...byId("columns").children].filter((heading) => heading.offsetParent).length;
  return make("tr", "detail", cell);
}

const runs = [...report.runs].sort((a, b) => b.failed - a.failed || Math.abs(b.costChange) - Math.abs(a.costChange) || b.cost - a.cost);
const open = new Set(runs.filter((run, at) => at === 0 || (at < 3 && run.failed)));
let shown = PAGE;

function rowsOf(run) {
  const toggle = make("button", "", ...run.id.split(/(?<=::|\/)/).flatMap((part) => [part, make("wbr")]));
  const cells = columns.slice(1).map((column) => make("td", `${column.wide ? "wide" : ""} ${column.tone?.(run) ?? ""}`, column.show(run)));
  const row = make("tr", "", make("td", "", toggle), ...cells);
  toggle.setAttribute("aria-expanded", open.has(run));
  toggle.addEventListener("click", () => {
    if (open.delete(run)) row.nextSibling.remove();
    else open.add(run) && row.after(detail(run));
    toggle.setAttribute("aria-expanded", open.has(run));
  });
  return open.has(run) ? [row, detail(run)] : [row];
}

function draw() {
  const wanted = byId("filter").value.toLowerCase();
  const matching = runs.filter((run) => run.id.toLowerCase().includes(wanted));
  byId("rows").replaceChildren(...matching.slice(0, shown).flatMap(rowsOf));
  byId("more").hidden = matching.length <= shown;
  byId("more").textContent = `Show more (${count(matching.length - shown)} left)`;
}

for (const column of columns) {
  const heading = make("th", column.wide ? "wide" : "", make("button", "", column.title));
  heading.addEventListener("click", () => {
    const was = heading.getAttribute("aria-sort");
    const ascending = was ? was === "descending" : Boolean(column.ascending);
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    runs.sort((a, b) => ((column.key(a) > column.key(b)) - (column.key(a) < column.key(b))) * (ascending ? 1 : -1));
    draw();
  });
  byId("columns").append(heading);
}
byId("verdict").textContent = report.verdict;
byId("verdict").className = report.passed ? "good" : "bad";
byId("change").textContent = `Against the baseline: ${report.change}`;
byId("totals").textContent = report.totals;
byId("remarks").append(...report.remarks.map((line) => make("li", "", line)));
byId("filter").addEventListener("input", draw);
byId("more").addEventListener("click", () => { shown += 5 * PAGE; draw(); });
matchMedia("(max-width: 720px)").addEventListener("change", draw);
draw();
