// The sections about all problems: what won, and how near the limits.

function winnersSection(problems) {
  const devices = [...new Set(problems.map(p => p.device))];
  const fastest = Math.max(1.5, ...problems.map(p => gainOf(p.best)));
  const columns = [
    {title: 'Problem', value: p => `${p.workload} ${p.settings}`, cell: problemCell},
    devices.length > 1 && {title: 'Device', value: p => p.device, cell: p => html('span.device.small.quiet', p.device)},
    {title: 'Best time', key: 'time', unit: 's', value: p => p.best?.seconds, cell: timeCell},
    {
      title: 'Over default', key: 'speedup', unit: '×', value: p => p.best?.speedup || null,
      cell: p => p.best?.speedup ? [overDefault(p.best), meter(Math.log(Math.max(gainOf(p.best), 1)) / Math.log(fastest))] : '–',
    },
    {title: 'Of the limit', key: 'limit', unit: '%', value: p => 100 * p.best?.ofLimit || null, cell: limitCell},
    {title: 'Winner’s changes to the default', value: p => p.best?.changes.join(' '), cell: p => p.best && changesCell(p.best.changes)},
    {title: 'Top knobs', value: p => p.knobs.join(', '), cell: p => p.knobs.map(knob => html('code.small', knob))},
    {title: 'Registerization', unit: '×', value: p => p.registerization?.speedup || null, cell: p => tallyCell(p.registerization)},
    {title: 'Search', value: p => p.convergence?.verdict, cell: searchCell},
    {title: 'Failed', unit: '', value: p => p.failed, cell: p => html(p.failed ? 'b.warn' : 'span.quiet', p.failed.toLocaleString('en'))},
  ].filter(Boolean);
  return section('winners', ['What won', devices.length === 1 && html('span.quiet', ` on ${devices[0]}`)],
    headline(problems, devices),
    table('winners', columns, problems, {pageRows: 25, linkOf: p => p.id, example: 'matmul or limit<50'}),
    html('p.small.quiet', 'Times are medians with their 95% intervals; where those overlap, it is a tie. Click a row for its problem.'),
    fileLinks(report.files));
}

function headline(problems, devices) {
  const won = problems.filter(p => p.best), compared = won.filter(p => p.best.speedup), limited = won.filter(p => p.best.ofLimit);
  const mean = values => Math.exp(sum(values.map(Math.log)) / values.length);
  const extreme = (list, valueOf) => list.reduce((a, b) => valueOf(b) > valueOf(a) ? b : a);
  const best = compared.length > 0 && extreme(compared, p => gainOf(p.best)), worst = limited.length > 0 && extreme(limited, p => -p.best.ofLimit);
  const trials = sum(problems.map(p => p.trials)), failed = sum(problems.map(p => p.failed));
  const changes = report.histories.flatMap(history => history.changes), worse = changes.filter(change => change.worse).length;
  return html('div.tiles',
    best ? tile('Over the default schedules', times(mean(compared.map(p => gainOf(p.best)))),
      best.best.tie ? 'no winner is clearly faster' : `geometric mean, with ties as 1; most for ${best.workload}, ${overDefault(best.best)}`)
      : tile('Over the default schedules', 'unknown', 'no default schedule has a time'),
    worst ? tile('Of the measured limits', percent(mean(limited.map(p => p.best.ofLimit))),
      `geometric mean of ${limited.length}; least for ${worst.workload}, ${percent(worst.best.ofLimit)}`)
      : tile('Of the device’s limits', 'unknown', 'they were not measured'),
    tile('Searches that levelled off', `${problems.filter(p => p.convergence?.settled).length} of ${problems.length}`,
      `${count(trials, 'trial')} on ${count(devices.length, 'device')}`),
    tile('Failed trials', failed.toLocaleString('en'),
      won.length < problems.length ? html('span.warn', `${count(problems.length - won.length, 'problem')} without a winner`) : `${percent(failed / trials)} of all`),
    report.histories.length > 0 ? tile('Across commits', count(worse, 'regression'), `of ${count(changes.length, 'change')} in ${report.histories.length} tracked`)
      : tile('Across commits', 'not tracked', 'see autotune track'));
}

function gainOf(best) {
  return best?.tie ? 1 : best?.speedup ?? 0;
}

function overDefault(best) {
  return best.overDefault.replace(/(\d)x/, '$1×');
}

function problemCell(p) {
  return html('span.name', html('a', {href: `#${p.id}`}, html('b', p.workload)), html('span.small.quiet', p.settings.replaceAll(',', ', ')),
    p.goal && html('span.small.quiet', p.goal));
}

function timeCell({best}) {
  if (!best) return html('span.warn', 'no winner');
  return [html('b', best.time), html('span.small.quiet', best.interval), !best.fresh && html('span.small.warn', 'not timed again'),
    best.disturbed && html('span.small.warn', 'disturbed')];
}

function limitCell({best}) {
  if (!best) return null;
  const rate = best.rate !== '-' && html('span.small.quiet', best.rate);
  return best.ofLimit ? [percent(best.ofLimit), meter(best.ofLimit), rate] : [html('span.quiet', {title: best.limit}, 'unknown'), rate];
}

function changesCell(changes) {
  const most = 4, listed = changes.length > most + 1 ? [...changes.slice(0, most), `+${changes.length - most}\u00a0more`] : changes;
  return changes.length > 0 ? html('code.changes', {title: changes.join(' ')}, listed.join(' ')) : html('span.small.quiet', 'the default itself');
}

function tallyCell(tally) {
  return tally?.speedup ? [tallyVerdict(tally), html('span.small.quiet', count(tally.pairs, 'pair'))] : html('span.quiet', '–');
}

function searchCell({convergence, trials}) {
  return html('span.whole', {title: convergence?.reason}, html(convergence?.settled ? 'span' : 'span.warn', convergence?.verdict),
    html('span.small.quiet', count(trials, 'trial')));
}

function rooflineSection(rooflines) {
  const drawing = html('div');
  const show = device => {
    const roofline = rooflines.find(r => r.device === device);
    replace(drawing,
      roofline.unknown > 0 && html('p.notice', `The limits of ${count(roofline.unknown, 'problem')} are not in the database, so they are drawn without one. ` +
        'A problem’s limits are measured when tune next times it.'),
      html('div.columns', roofline.charts.map(description => chart(description, 360))),
      fileLinks(roofline.files, () => 'This figure'));
  };
  if (rooflines.length === 0) {
    return section('roofline', 'Roofline', html('p.quiet', 'Unknown: these results say neither how much work a call does, nor what the device can do.'));
  }
  show(rooflines[0].device);
  return section('roofline', ['Roofline', rooflines.length === 1 && html('span.quiet', ` of ${rooflines[0].device}`)],
    html('p.quiet', 'Limits are measured by kernels that only multiply, or only move as many bytes as the problem does, ' +
      'so caches and launch costs count for both.'),
    rooflines.length > 1 && choice('Device', rooflines.map(r => [r.device, r.device]), rooflines[0].device, show),
    drawing);
}
