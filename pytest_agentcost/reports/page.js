// The heading, and the table of tests with its filters.
const PAGE = 100;
const MOST_FINDINGS = 5;
const runs = [...report.runs]; // worst first, until a column is chosen
const open = new Set(runs.slice(0, 1));
let shown = PAGE;
let chosen = null; // the tests of a finding, if only those are wanted

// A change that is not known must not look like none.
const changeColumn = (title, value, format, more) => ({
  title, ...more,
  key: (run) => value(run) ?? -Infinity,
  show: (run) => (value(run) === undefined ? (run.notCompared ? "not compared" : "unknown") : signed(cents(value(run)), format)),
  tone: (run) => (value(run) === undefined ? "unknown" : tone(cents(value(run)))),
});
const costOf = (run) => run.comparedCost ?? run.cost;
const columns = [
  { title: "Test", key: (run) => run.name ?? run.id, ascending: true },
  {
    title: "Result", always: true, key: (run) => Boolean(run.failed),
    show: (run) => run.outcome + (run.tag ? ` (${run.tag})` : ""),
    tone: (run) => (run.failed ? "bad" : run.outcome === "passed" && !run.notCompared ? "good" : "quiet"),
  },
  { title: "Steps", key: (run) => run.steps?.length ?? 0, show: (run) => count(run.steps?.length ?? 0), width: "wide" },
  { title: "Input", key: (run) => run.input ?? 0, show: (run) => (run.estimated ? "~" : "") + count(run.input), width: "wide" },
  changeColumn("Δ\u00a0input", (run) => run.tokenChange, count, { width: "wide" }),
  {
    title: report.twoCosts ? "Cost as compared" : "Cost", key: (run) => costOf(run) ?? -1, width: "medium",
    show: (run) => dollars(costOf(run)) + (report.twoCosts && run.notCompared && run.cost ? " billed" : ""),
  },
  changeColumn("Δ\u00a0cost", (run) => run.costChange, dollars),
  runs.some((run) => run.monthly !== undefined) && {
    ...changeColumn("Δ\u00a0a month", (run) => run.monthly, dollars, { width: "wide" }),
    show: (run) => (run.monthly === undefined ? "" : signed(cents(run.monthly), dollars)),
  },
  { title: "Recorded", key: (run) => run.recorded ?? "", show: (run) => run.recorded, width: "widest" },
].filter(Boolean);

function detailRow(run) {
  const cell = make("td", "", detail(run));
  cell.colSpan = [...byId("columns").children].filter((heading) => heading.offsetParent).length;
  return make("tr", "opened", cell);
}

function rowsOf(run) {
  const toggle = make("button", "", (run.name ?? run.id).split(/(?<=::|\/)|(?=\[)/).flatMap((part) => [part, make("wbr")]));
  const cells = columns.slice(1).map((column) =>
    make("td", `${column.width ?? ""} ${column.tone?.(run) ?? ""}`, (column.always || !run.whole) && column.show(run)));
  const row = make("tr", "test", make("td", "", toggle), cells);
  toggle.setAttribute("aria-expanded", open.has(run));
  toggle.addEventListener("click", () => {
    if (open.delete(run)) row.nextSibling.remove();
    else open.add(run) && row.after(detailRow(run));
    toggle.setAttribute("aria-expanded", open.has(run));
  });
  run.row = row;
  return open.has(run) ? [row, detailRow(run)] : [row];
}

function searchable(run) {
  const causes = (run.causes ?? []).map(([why]) => why);
  const words = [run.id, run.name, run.outcome, run.error, run.notCompared && `not compared ${run.notCompared}`];
  return (run.searchable ??= [...words, ...[run.models, run.violations, run.parts, causes].flatMap(texts)].join("\n").toLowerCase());
}

function draw() {
  const wanted = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const onlyFailures = byId("failures").checked;
  const matching = runs.filter((run) =>
    (run.failed || !onlyFailures) && (chosen?.has(run) ?? true) && wanted.every((word) => searchable(run).includes(word)));
  const listed = matching.filter((run, at) => at < shown || linkTo(run) === location.hash);
  byId("rows").replaceChildren(...listed.flatMap(rowsOf));
  byId("more").hidden = matching.length <= listed.length;
  byId("more").textContent = `Show more (${count(matching.length - listed.length)} left)`;
  byId("all").hidden = matching.length === runs.length;
  byId("all").textContent = `${count(matching.length)} of ${count(runs.length)}: show all`;
}

function choose(tests) {
  [chosen, byId("filter").value, byId("failures").checked] = [tests, "", false];
  draw();
}

function followLink() {
  const run = runs.find((each) => linkTo(each) === location.hash);
  if (!run) return;
  open.add(run);
  choose(null);
  run.row.classList.add("linked");
  run.row.scrollIntoView();
}

function sortBy(column, heading) {
  const was = heading.getAttribute("aria-sort");
  const ascending = was ? was === "descending" : Boolean(column.ascending);
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  runs.sort((a, b) => ((column.key(a) > column.key(b)) - (column.key(a) < column.key(b))) * (ascending ? 1 : -1));
  draw();
}

function drawFindings() {
  const cards = report.findings.map((finding) => findingCard(finding, () => choose(new Set(finding.tests.map((at) => report.runs[at])))));
  const rest = cards.splice(MOST_FINDINGS);
  if (cards.length && !matchMedia("(max-width: 600px)").matches) cards[0].open = true;
  byId("findings").append(...cards);
  if (rest.length) byId("findings").append(make("details", "", make("summary", "", `${count(rest.length)} more findings`), rest));
}

for (const column of columns) {
  const heading = byId("columns").appendChild(make("th", column.width, make("button", "", column.title)));
  heading.addEventListener("click", () => sortBy(column, heading));
}
document.title = `Agent cost: ${report.verdict}`;
byId("verdict").textContent = report.verdict;
byId("verdict").className = { failed: "bad", passed: report.verdict === "passed" ? "good" : "unknown" }[report.status] ?? "unknown";
byId("problems").append(...report.problems.map(([kind, message]) =>
  make("li", { error: "bad", note: "quiet" }[kind] ?? "unknown", make("b", "", `${kind}: `), message)));
byId("change").append(...prose(`Against the baseline: ${report.change}`));
byId("totals").textContent = report.totals;
byId("remarks").append(...report.remarks.map((line) => make("li", "", prose(line))), ...commands(report.gain).map((line) => make("li", "", line)));
byId("tests").hidden = !runs.length;
for (const id of ["filter", "failures"]) byId(id).addEventListener("input", draw);
byId("all").addEventListener("click", () => choose(null));
byId("more").addEventListener("click", () => { shown += 5 * PAGE; draw(); });
// The widths at which the style sheet drops columns.
for (const width of [600, 900, 1100]) matchMedia(`(max-width: ${width}px)`).addEventListener("change", draw);
addEventListener("hashchange", followLink);
drawFindings();
draw();
followLink();
