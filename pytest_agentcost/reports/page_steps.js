// One test's steps as a table, in which every bar is on the same axis.
const readStep = ([input, resent, read, write, cost, bySource, scope, conversation, estimated]) =>
  ({ input, resent, read, write, cost, bySource, scope, conversation, estimated });

function lanesOf(run, steps) {
  const sources = (run.sources ?? []).map(([place]) => report.sources[place]);
  const lanes = [
    { className: "lane", series: sources, parts: (step) => step.bySource },
    { className: "lane thin", series: [["re-sent", "resent"], ["new", "fresh"]], parts: (step) => [step.resent, step.input - step.resent] },
    { className: "lane thin", series: [["cache read", "read"], ["cache write", "write"]], parts: (step) => [step.read, step.write] },
  ];
  return steps.some((step) => step.read || step.write) ? lanes : lanes.slice(0, 2);
}

function bars(step, before, lanes, widest) {
  const share = (tokens) => `${(100 * tokens) / widest}%`;
  const piece = (tokens, [name, colour]) => {
    const element = make("div", colour);
    element.style.width = share(tokens);
    element.title = `${name}: ${count(tokens)} tokens`;
    return element;
  };
  const drawn = make("div", "bars", lanes.map(({ className, series, parts }) =>
    make("div", className, step ? parts(step).map((tokens, at) => tokens > 0 && piece(tokens, series[at])) : [])));
  if (before !== undefined) drawn.appendChild(make("div", "was")).style.left = share(before);
  return drawn;
}

function stepRow(number, step, before, run, drawn) {
  const change = (step?.input ?? 0) - (before ?? 0);
  const isFirstGrown = number === run.firstGrown;
  const compared = run.baseline && [
    make("td", "", before === undefined ? "new" : count(before)),
    make("td", tone(change), signed(change, count)),
  ];
  return make(
    "tr", isFirstGrown ? "grown" : "",
    make("td", "", String(number), isFirstGrown && make("span", "bad", " ▲")),
    make("td", "plot", drawn),
    make("td", "", step ? (step.estimated ? "~" : "") + count(step.input) : "gone"),
    compared,
    make("td", "", step && dollars(step.cost)),
  );
}

function stepTable(run) {
  const steps = run.steps.map(readStep);
  const baseline = run.baseline ?? [];
  const widest = [...steps.map((step) => step.input), ...baseline].reduce((a, b) => Math.max(a, b), 1);
  const lanes = lanesOf(run, steps);
  const several = steps.some((step) => step.conversation > 1);
  const groupOf = (step) => (step ? [step.scope, several && `conversation ${step.conversation}`].filter(Boolean).join(", ") : "");
  const body = make("tbody");
  for (let at = 0; at < Math.max(steps.length, baseline.length); at++) {
    const group = groupOf(steps[at]);
    if (group && group !== groupOf(steps[at - 1])) {
      body.appendChild(make("tr", "group")).appendChild(make("td", "quiet", group)).colSpan = run.baseline ? 6 : 4;
    }
    body.append(stepRow(at + 1, steps[at], baseline[at], run, bars(steps[at], baseline[at], lanes, widest)));
  }
  const axis = make("th", "plot", make("div", "axis", make("span", "", "0"), make("span", "", `${count(widest)} tokens`)));
  const titles = ["Input", ...(run.baseline ? ["Baseline", "Change"] : []), "Billed"];
  const head = make("thead", "", make("tr", "", make("th", "", "Step"), axis, titles.map((title) => make("th", "", title))));
  const keys = [...lanes.slice(1).flatMap((lane) => lane.series), ...(run.baseline ? [["baseline", "was"]] : [])];
  const legend = make("div", "legend", keys.map(([name, colour]) => make("span", "", swatch(colour), name)),
    run.firstGrown && make("span", "", make("span", "bad", "▲"), " first step that grew"));
  return make("section", "", make("div", "scrolls", make("table", "steps", head, body)), legend);
}

// Also the key to the colours of the steps' thick bars.
function sourceTable(run) {
  const steps = run.steps.map(readStep);
  const sources = (run.sources ?? []).map(([place, cost], at) =>
    ({ key: report.sources[place], cost, tokens: steps.reduce((sum, step) => sum + step.bySource[at], 0) }));
  sources.sort((a, b) => b.cost - a.cost || b.tokens - a.tokens);
  const row = (label, tokens, cost) => make("tr", "", make("td", "", label), make("td", "", tokens), make("td", "", dollars(cost)));
  const rows = sources.map(({ key: [name, colour], tokens, cost }) => row([swatch(colour), ...prose(name)], count(tokens), cost));
  if (run.embeddingCost) rows.push(row("embeddings", "", run.embeddingCost));
  if (run.cost !== undefined && sources.length && sources.every((source) => source.cost !== null)) {
    const rest = sources.reduce((left, source) => left - source.cost, run.cost - (run.embeddingCost ?? 0));
    rows.push(row("output and fees", "", Math.max(0, cents(rest))));
  }
  const head = make("thead", "", make("tr", "", ["Source", "Input", "Billed"].map((title) => make("th", "", title))));
  return make("section", "", make("table", "sources", head, make("tbody", "", rows, row("total", count(run.input), run.cost))));
}
