// How the search went: whether it converged, what failed, and all its trials.

function convergenceSection(problem) {
  const {verdict, reason, settled} = problem.summary.convergence, lead = problem.metricIndex(problem.lead);
  const points = problem.trials.filter(trial => trial.m[lead] != null).map(trial => problem.pointOf(trial, trial.n, trial.m[lead]));
  return section('convergence', 'Had the search converged?',
    html('p', html(settled ? 'b' : 'b.warn', verdict[0].toUpperCase(), verdict.slice(1), '. '), reason),
    chart({...problem.progress, title: '', series: [{name: 'trial', mark: 'faint', points}, ...problem.progress.series]}, 280));
}

function failureSection({failures, summary}) {
  const title = 'What failed, and why';
  if (failures.length === 0) return section('failures', title, html('p', `None of the ${count(summary.trials, 'trial')} failed.`));
  const cause = f => html('details', html('summary', f.cause || 'no message', f.common.length > 0 && html('span.small', 'All have ', chips(f.common))),
    html('p.small.quiet', 'The first of them: ', html('code', f.schedule)), f.message && html('pre.wrap', f.message));
  const columns = [
    {title: 'Trials', unit: '', value: f => f.count, cell: f => [f.count.toLocaleString('en'), meter(f.count / summary.failed)]},
    {title: 'Status', value: f => f.status, cell: f => html('span.chip.bad.whole', f.status)},
    {title: 'Cause', value: f => `${f.cause} ${f.common.join(' ')}`, cell: cause},
  ];
  return section('failures', title,
    html('p', html('b', summary.failed.toLocaleString('en')), ` of ${count(summary.trials, 'trial')} failed. Messages that differ only in numbers count as one cause.`),
    table('failures', columns, failures, {pageRows: 8}));
}

function metricColumn(problem, i) {
  const {title, name, unit} = problem.metrics[i];
  return {title, key: name, unit, value: trial => trial.m[i]};
}

function knobColumn(knob, i) {
  const numeric = knob.values.every(value => value !== '' && Number.isFinite(Number(value)));
  const valueOf = trial => knob.values[trial.k[i]];
  if (!numeric) return {title: knob.name, value: valueOf};
  return {title: knob.name, unit: '', value: trial => valueOf(trial) && Number(valueOf(trial)), cell: valueOf};
}

function trialSection(problem) {
  const columns = [
    {title: 'Trial', unit: '', value: trial => trial.n},
    metricColumn(problem, 0),
    {title: 'Interval', unit: '%', value: trial => trial.s < 2 ? null : 100 * Math.max(...trial.e), cell: trial => html('span.quiet', intervalOf(trial))},
    {title: 'Role', value: trial => rolesOf(trial) || null, cell: trial => html('span.small.whole', rolesOf(trial).replace(' as an earlier one', ''))},
    ...problem.knobs.map(knobColumn),
    ...problem.metrics.slice(1).map((_, i) => metricColumn(problem, i + 1)),
  ];
  const [knob] = problem.knobs, example = `${knob ? `${knob.name}=${knob.values[0]} ` : ''}time<2ms`;
  return section('trials', 'Trials',
    problem.finalists.length > 0 && [html('h3', 'The finalists, timed again side by side'), finalistTable(problem)],
    html('h3', 'As the search timed them'),
    table('trials', columns, problem.trials, {pageRows: 10, sortBy: 1, example, linkOf: trial => problem.linkTo(trial)}));
}

function finalistTable(problem) {
  const trialOf = finalist => problem.byNumber.get(finalist.n);
  const columns = [
    {title: 'Trial', unit: '', value: f => f.n},
    {title: 'Time', unit: 's', value: f => f.seconds},
    {title: 'Interval', unit: '%', value: f => parseFloat(f.interval.slice(1)) || 0, cell: f => html('span.quiet', f.interval)},
    {title: 'Samples', unit: '', value: f => f.samples},
    {title: 'Role', value: f => [trialOf(f) === problem.baseline && 'default', f.tie && 'tie with the winner'].filter(Boolean).join(', ')},
    problem.scheduleColumn(trialOf),
  ];
  return table('finalists', columns, problem.finalists, {linkOf: f => problem.linkTo(trialOf(f))});
}
