// Which knobs mattered, and what registerization bought.

function importanceSection({importances}) {
  const title = 'Which knobs mattered';
  if (importances.length === 0) return section('knobs', title, html('p.quiet', 'Too few different schedules passed to tell.'));
  const columns = [
    {title: 'Knob', value: i => i.knob, cell: i => html('code', i.knob)},
    {title: 'Explains', unit: '%', value: i => 100 * i.share, cell: i => [i.share >= 0.005 ? percent(i.share) : html('span.quiet', 'nothing'), meter(i.share)]},
    {title: 'Time with each value, over the best one', value: i => Math.max(...i.effects.map(e => e.slowdown)), cell: effectsCell},
  ];
  return section('knobs', title,
    html('p.quiet', 'The share of the variance in log time that each knob explains, beyond chance and with the other knobs allowed for. ' +
      'Effects that need two knobs together are not counted.'),
    table('knobs', columns, importances, {pageRows: 12}));
}

function effectsCell({effects, share}) {
  const most = 16, clearlySlower = 1.5, matters = share >= 0.02;
  const worstShown = effects.map(e => e.slowdown).sort((a, b) => a - b)[most - 1] ?? Infinity;
  const shown = effects.filter(e => e.slowdown <= worstShown).slice(0, most);
  const emphasis = e => !matters ? '' : e.slowdown === 1 ? '.strong' : e.slowdown >= clearlySlower ? '.bad' : '';
  return html('span.chips',
    shown.map(e => html(`span.chip${emphasis(e)}`, {title: count(e.trials, 'trial')}, e.value, html('small', e.slowdown === 1 ? 'best' : times(e.slowdown)))),
    shown.length < effects.length && html('span.small.quiet', `and ${effects.length - shown.length} slower`));
}

function tallyVerdict({verdicts, speedup}) {
  return verdicts.faster || verdicts.slower ? times(speedup) : 'tie';
}

function registerizationSection(problem) {
  const title = 'What registerization bought', tally = problem.summary.registerization;
  if (!tally) return section('registerization', title, html('p.quiet', 'These schedules have no registerize knob.'));
  if (tally.pairs === 0) return section('registerization', title, html('p.quiet', 'No two passing trials differ in that knob alone.'));
  const trialOf = pair => problem.byNumber.get(pair.on);
  const columns = [
    {title: 'On', unit: 's', value: pair => pair.onTime},
    {title: 'Off', unit: 's', value: pair => pair.offTime},
    {title: 'Speedup', unit: '×', value: pair => pair.speedup},
    {title: 'Verdict', value: pair => pair.verdict, cell: pair => html('span.whole', pair.verdict, pair.fresh && html('span.small.quiet', 'timed side by side'))},
    problem.scheduleColumn(trialOf),
  ];
  return section('registerization', title,
    html('p', tally.speedup > 0 && [html('b', tallyVerdict(tally)), tallyVerdict(tally) === 'tie' ? ' ' : ' in the geometric mean, '],
      `on ${count(tally.pairs, 'pair')} of schedules with no other difference: `,
      Object.entries(tally.verdicts).map(([verdict, n]) => `${n.toLocaleString('en')} ${verdict}`).join(', '), '.',
      problem.pairs.length < tally.pairs && ` The page has ${problem.pairs.length} of them.`),
    chart(problem.pairChart, 250),
    table('pairs', columns, problem.pairs, {pageRows: 4, linkOf: pair => problem.linkTo(trialOf(pair))}));
}
