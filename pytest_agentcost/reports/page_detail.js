// What is said of one test, and of one finding.
const linkTo = (run) => `#test=${encodeURIComponent(run.id)}`;

function detail(run) {
  const link = make("a", "", "Link to this test");
  link.href = linkTo(run);
  const facts = [texts(run.models).join(", "), run.totals, run.recorded && `recorded ${run.recorded}`];
  return make(
    "div", "detail",
    run.error && make("p", "bad", "Its own error: ", make("code", "", run.error)),
    paragraphs(texts(run.violations), "bad"),
    run.notCompared && make("p", "unknown", `Not compared, as ${run.notCompared}.`),
    (run.causes ?? []).flatMap(([why, lines, remedy]) => [
      make("p", "", make("b", "", "Why: "), prose(text(why))),
      changedText(lines),
      remedy !== null && make("p", "", make("b", "", "Remedy: "), prose(text(remedy))),
    ]),
    paragraphs([run.bothCosts, run.traffic, ...texts(run.parts), ...texts(run.advice)]),
    commands(run.commands),
    run.steps && make("div", "charts", stepTable(run), sourceTable(run)),
    make("ul", "quiet", texts(run.notes).map((line) => make("li", "", prose(line)))),
    make("p", "quiet", facts.filter(Boolean).map((fact) => `${fact} · `), link),
  );
}

function findingCard(finding, showTests) {
  const button = make("button", "", "Show only these tests");
  button.addEventListener("click", showTests);
  const title = make("summary", "", make("b", "", `One change ${finding.extent}: `), prose(finding.title),
    finding.worth && make("div", "worth", finding.worth));
  return make("details", "finding", title, changedText(finding.lines), paragraphs(texts(finding.advice)), commands(finding.commands), button);
}
