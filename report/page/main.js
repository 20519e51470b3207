// Lays the page out, and shows the problem and trial that the address names, as in #problem/12.

let shown = null;

function go(link) {
  if (location.hash === `#${link}`) followAddress();
  else location.hash = link;
}

function showProblem(summary) {
  if (shown?.problem.id === summary.id) return;
  const problem = new Problem(summary), explorer = problem.trials.length > 0 ? new Explorer(problem) : null;
  replace(document.getElementById('problem'), problemSections(problem, explorer));
  shown = {problem, explorer};
}

function followAddress() {
  const [id, number] = location.hash.slice(1).split('/'), summary = report.problems.find(p => p.id === id);
  if (!summary) return;
  hideTip();
  showProblem(summary);
  const trial = shown.problem.byNumber.get(Number(number));
  if (!trial) return document.getElementById('problem').scrollIntoView();
  shown.explorer.choose(trial);
  const {top} = shown.explorer.inspector.getBoundingClientRect();
  if (top < 0 || top > innerHeight - 150) shown.explorer.element.scrollIntoView();
}

// The bar's links scroll without changing the address, which keeps naming the problem.
function navigation(titles) {
  const scroll = id => event => {
    event.preventDefault();
    (document.getElementById(id) ?? document.getElementById('problem')).scrollIntoView();
  };
  return Object.entries(titles).map(([id, title]) => html('a', {href: `#${id}`, click: scroll(id)}, title));
}

function start() {
  const {problems, rooflines, histories} = report, tuned = problems.length > 0;
  replace(document.querySelector('main'),
    tuned && [winnersSection(problems), rooflineSection(rooflines)], historySection(histories), html('div', {id: 'problem'}));
  if (!tuned) return document.getElementById('commits').append(fileLinks(report.files));
  replace(document.querySelector('nav'), navigation({
    winners: 'Winners', roofline: 'Roofline', commits: 'Commits', pareto: 'Pareto front', knobs: 'Knobs', registerization: 'Registerization',
    convergence: 'Convergence', failures: 'Failures', trials: 'Trials',
  }));
  followAddress();
  if (!shown) showProblem(problems.find(p => p.best) ?? problems[0]);
  addEventListener('hashchange', followAddress);
}

addEventListener('DOMContentLoaded', () => {
  for (const list of ['problems', 'rooflines', 'histories']) report[list] ??= [];
  start();
});
