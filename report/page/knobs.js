// Which knobs mattered, and what registerization bought.

function importanceSection({importances}) {
  const title = 'Which knobs mattered';
  if (importances.length === 0) return section('knobs', title, html('p.quiet', 'Too few different schedules passed to tell.'));
  const telling = importances.filter(i => i.effects.length > 0), idle = importances.filter(i => i.effects.length === 0);
  const columns = [
    {title: 'Knob', value: i => i.knob, cell: i => html('code', i.knob)},
    {title: 'Explains', unit: '%', value: i => 100 * i.share, cell: i => [percent(i.share), meter(i.share)]},
    {title: 'Time with each value, over the best one', value: i => Math.max(...i.effects.map(e => e.slowdown)), cell: effectsCell},
  ];
  return section('knobs', title,
    html('p.quiet', 'The share of the variance in log time that each knob explains, with the others allowed for. ' +
      `That leaves ${percent(1 - sum(telling.map(i => i.share)))} to noise, and to effects that need several knobs together.`),
    telling.length > 0 && table('knobs', columns, telling, {pageRows: 12}),
    idle.length > 0 && [html('h3', 'No effect that these trials can tell from chance'), chips(idle.map(i => i.knob))]);
}

function effectsCell({effects}) {
  const most = 16, clearlySlower = 1.5;
  const worstShown = effects.map(e => e.slowdown).sort((a, b) => a - b)[most - 1] ?? Infinity;
  const shown = effects.filter(e => e.slowdown <= worstShown).slice(0, most);
  const emphasis = e => e.slowdown === 1 ? '.strong' : e.slowdown >= clearlySlower ? '.bad' : '';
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
    html('p', tally.speedup > 0 && (tallyVerdict(tally) === 'tie' ? html('b', 'A tie ') : [html('b', times(tally.speedup)), ' in the geometric mean, ']),
      `on ${count(tally.pairs, 'pair')} of schedules with no other difference: `,
      Object.entries(tally.verdicts).map(([verdict, n]) => `${n.toLocaleString('en')} ${verdict}`).join(', '), '.',
      problem.pairs.length < tally.pairs && ` The page has ${problem.pairs.length} of them.`),
    chart(problem.pairChart, 250),
    table('pairs', columns, problem.pairs, {pageRows: 4, linkOf: pair => problem.linkTo(trialOf(pair))}));
}
