// What changed across commits.

function historySection(histories) {
  if (histories.length === 0) {
    return section('commits', 'Changes across commits',
      html('p.quiet', 'No commit has been tracked. Run ', html('code', 'autotune track'), ' at each commit, and the changes will show here.'));
  }
  const drawing = html('div');
  const show = id => {
    const history = histories.find(h => h.id === id);
    const now = history.level ? `The last takes ${times(history.level)} the time of the first, with the machine’s drift taken out.` : 'The last one fails.';
    replace(drawing, html('p.quiet', `${count(history.commits, 'commit')}. ${now}`), chart(history.chart, 280), fileLinks(history.files, () => 'This figure'));
  };
  show(histories[0].id);
  const changes = histories.flatMap(history => history.changes.map(change => ({...change, history})));
  const columns = [
    {title: 'Problem', value: c => `${c.history.name} ${c.history.device}`, cell: c => html('span.name', c.history.name, html('span.small.quiet', c.history.device))},
    {title: 'Commit', value: c => `${c.commit} ${c.subject}`, cell: c => [html('code', c.commit), ' ', c.subject]},
    {title: 'Date', value: c => c.date, cell: c => html('span.whole', c.date.slice(0, 10))},
    {title: 'Change', value: c => c.what, cell: c => html(c.worse ? 'b.warn' : 'b', c.what)},
    {title: 'Time ratio, with its interval', value: c => c.ratio},
    {title: 'What else changed', key: 'changed', value: c => c.changed},
  ];
  return section('commits', 'Changes across commits',
    changes.length > 0 ? table('changes', columns, changes) : html('p', 'No tracked problem has changed by more than the noise.'),
    html('p', choice('History of', histories.map(h => [h.id, `${h.name} on ${h.device}`]), histories[0].id, show)),
    drawing);
}
