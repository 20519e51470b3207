// The Pareto front over any two metrics, and the trial that was clicked.

class Explorer {
  constructor(problem) {
    this.problem = problem;
    [this.x, this.y] = problem.axes.map(name => problem.metricIndex(name));
    this.fastest = problem.trials.reduce((least, trial) => Math.min(least, trial.m[0]), Infinity);
    this.reach = Infinity;
    this.chosen = problem.winner ?? problem.trials[0];
    [this.drawing, this.offers, this.inspector] = [html('div'), html('div'), html('div', {id: 'trial'})];
    const picker = (label, axis) => choice(label, problem.metrics.map((metric, i) => [i, metric.title]), this[axis], index => {
      this[axis] = Number(index);
      this.draw();
    });
    const reaches = [[Infinity, 'all trials'], ...[4, 2, 1.25].map(reach => [reach, `within ${reach}×`])];
    const zoom = choice('Show', reaches, this.reach, reach => {
      this.reach = Number(reach);
      this.drawChart();
    });
    const passed = problem.summary.trials - problem.summary.failed;
    const guide = html('p.quiet', 'Hover over a point for its schedule, and click it for its source and commands. The times are the search’s own.',
      problem.trials.length < passed && ` Of ${count(passed, 'passing trial')}, the page has ${problem.trials.length.toLocaleString('en')}: ` +
        'the fronts, the fastest, and an even sample of the rest.');
    const controls = html('div.row', picker('Across', 'x'), picker('Up', 'y'), zoom);
    this.element = section('pareto', 'What the Pareto front offers', problem.metrics.length > 1
      ? [guide, html('div.columns', html('div', controls, this.drawing, this.offers), this.inspector)]
      : [html('p.quiet', 'These results have no metric but time, so there is nothing to trade it for.'), this.inspector]);
    this.draw();
    this.choose(this.chosen);
  }

  choose(trial) {
    this.chosen = trial;
    replace(this.inspector, inspect(this.problem, trial));
    this.drawChart();
  }

  draw() {
    const {x, y} = this;
    this.trials = this.problem.trials.filter(trial => trial.m[x] != null && trial.m[y] != null);
    this.front = frontOf(this.trials, x, y);
    this.drawChart();
    this.drawOffers();
  }

  drawChart() {
    const {problem, x, y, trials, front} = this, {best} = problem.summary;
    const isDrawn = trial => trial?.m[x] != null && trial.m[y] != null && trial.m[0] <= this.reach * this.fastest;
    const points = list => list.filter(isDrawn).map(trial => problem.pointOf(trial, trial.m[x], trial.m[y]));
    const onFront = new Set(front), others = trials.filter(trial => !onFront.has(trial));
    const tied = new Set(others.filter(trial => !trial.same && isWithinNoise(trial, front, x, y)));
    const across = trials.filter(isDrawn).map(trial => trial.m[x]);
    const fresh = best?.fresh && y === 0 && across.length > 0 ? [Math.min(...across), Math.max(...across)].map(at => ({x: at, y: best.seconds})) : [];
    const axis = ({title, unit}) => ({name: title, unit});
    replace(this.drawing, chart({x: axis(problem.metrics[x]), y: axis(problem.metrics[y]), series: [
      {name: 'winner timed again', mark: 'dashes', points: fresh},
      {name: 'dominated', mark: 'faint', points: points(others.filter(trial => !tied.has(trial)))},
      {name: 'within noise', mark: 'ring', points: points([...tied])},
      {mark: 'steps', points: points(front)},
      {name: 'front', mark: 'dot', points: points(front)},
      {mark: 'chosen', points: points([this.chosen])},
      {name: 'default', mark: 'square', points: points([problem.baseline])},
      {name: 'winner', mark: 'winner', points: points([problem.winner])},
    ]}, 400));
  }

  drawOffers() {
    const {problem, x, y, front, fastest} = this;
    const columns = [
      ...[...new Set([0, y, x])].map(i => metricColumn(problem, i)),
      {title: 'Over the fastest', key: 'slowdown', unit: '×', value: trial => trial.m[0] / fastest},
      problem.scheduleColumn(trial => trial),
    ];
    replace(this.offers, html('h3', `${count(front.length, 'schedule')} that no other beats on both axes`),
      table('front', columns, front, {pageRows: 5, sortBy: 0, linkOf: trial => problem.linkTo(trial)}));
  }
}

// frontOf gives the front in rising x. Of equal trials it keeps one with a role, or else the first.
function frontOf(trials, x, y) {
  const front = [];
  for (const trial of trials.toSorted((a, b) => a.m[x] - b.m[x] || a.m[y] - b.m[y] || !a.roles - !b.roles || a.n - b.n)) {
    if (front.length === 0 || trial.m[y] < front.at(-1).m[y]) front.push(trial);
  }
  return front;
}

// isWithinNoise holds if time is an axis, and no trial of the front that costs no more is clearly faster.
function isWithinNoise(trial, front, x, y) {
  const cost = x === 0 ? y : x;
  if (x !== 0 && y !== 0) return false;
  return !front.some(other => (cost === 0 || other.m[cost] <= trial.m[cost]) && other.m[0] * (1 + other.e[1]) < trial.m[0] * (1 - trial.e[0]));
}

function inspect(problem, trial) {
  const heading = [
    html('h3', trialName(trial)), html('p.small.quiet', problem.figuresOf(trial)), html('p', problem.scheduleOf(trial, problem.baseline)),
  ];
  if (problem.imported) return [heading, html('p.quiet', 'Imported results have no source, and no command that reproduces them.')];
  // Each word is quoted for a shell already, and stays so when they are joined.
  const words = problem.settingsOf(trial).map(setting => setting.word);
  const compile = problem.commands.compile + (words.length > 0 ? ` --schedule ${words.join(',')}` : '');
  return [
    heading,
    copyable('Time it again, beside the default', [problem.commands.tune, ...words].join(' --knob '), 'wrap.tune'),
    copyable('Print its source', compile, 'wrap.compile'),
    trial.source ? copyable('Source', trial.source.map(line => problem.lines[line]).join(''), 'source')
      : html('p.quiet', 'The page does not hold this source. The command above prints it.'),
  ];
}
