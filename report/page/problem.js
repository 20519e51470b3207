// One problem: its data, its headline, and the order of its sections.

class Problem {
  constructor(summary) {
    const detail = readData(`data-${summary.id}`);
    for (const list of ['warnings', 'knobs', 'trials', 'finalists', 'importances', 'pairs', 'failures']) detail[list] ??= [];
    Object.assign(this, {summary, id: summary.id}, detail);
    this.byNumber = new Map(this.trials.map(trial => [trial.n, trial]));
    this.winner = this.trials.find(trial => trial.roles?.includes('winner'));
    this.baseline = this.trials.find(trial => trial.roles?.includes('default'));
  }

  linkTo(trial) {
    return `${this.id}/${trial.n}`;
  }

  metricIndex(name) {
    return this.metrics.findIndex(metric => metric.name === name);
  }

  // settingsOf marks as differing what the other trial, if there is one, has another value for.
  settingsOf(trial, other) {
    return this.knobs.flatMap((knob, i) => {
      const place = trial.k[i];
      return place < 0 ? [] : [{text: `${knob.name}=${knob.values[place]}`, word: knob.words[place], differs: Boolean(other) && other.k[i] !== place}];
    });
  }

  scheduleOf(trial, other) {
    return html('span.chips', this.settingsOf(trial, other).map(setting => html(setting.differs ? 'span.chip.strong' : 'span.chip', setting.text)));
  }

  // scheduleColumn shows how a row's trial differs from the winner.
  scheduleColumn(trialOf) {
    const changesOf = row => this.settingsOf(trialOf(row), this.winner).filter(s => s.differs || !this.winner).map(s => s.text);
    return {
      title: this.winner ? 'Schedule, where it differs from the winner' : 'Schedule', value: row => changesOf(row).join(' '),
      text: row => this.settingsOf(trialOf(row)).map(s => s.text).join(' '),
      cell: row => trialOf(row) === this.winner ? html('span.chip.strong', 'the winner') : chips(changesOf(row)),
    };
  }

  pointOf(trial, x, y) {
    const tip = () => [html('b', trialName(trial)), html('div', this.figuresOf(trial)), this.scheduleOf(trial, this.baseline)];
    return {x, y, tip, link: this.linkTo(trial)};
  }

  figuresOf(trial) {
    const others = this.metrics.flatMap((metric, i) => i > 0 && trial.m[i] != null ? [`${metric.title.toLowerCase()} ${format(trial.m[i], metric.unit)}`] : []);
    return [`${format(trial.m[0], 's')} ${intervalOf(trial)} from ${count(trial.s, 'sample')}`, ...others].join(' · ');
  }
}

function rolesOf(trial) {
  return [...trial.roles ?? [], trial.same && 'same code as an earlier one', trial.outside && 'outside the limits'].filter(Boolean).join(', ');
}

function trialName(trial) {
  return `Trial ${trial.n}${rolesOf(trial) && ` (${rolesOf(trial)})`}`;
}

function intervalOf(trial) {
  return trial.s < 2 ? '±?' : `±${(100 * Math.max(...trial.e)).toFixed(1)}%`;
}

function problemSections(problem, explorer) {
  return [
    problemHeadline(problem),
    explorer?.element,
    problem.trials.length > 0 && html('div.columns', importanceSection(problem), registerizationSection(problem)),
    html('div.columns', problem.progress && convergenceSection(problem), failureSection(problem)),
    problem.trials.length > 0 && trialSection(problem),
    section('setting', 'How it was measured', html('dl', problem.facts.map(([name, text]) => [html('dt', name), html('dd', text)]))),
  ];
}

function problemHeadline(problem) {
  const {summary, winner} = problem, {best} = summary;
  const others = report.problems.map(p => [p.id, `${p.workload} ${p.settings} on ${p.device}`]);
  return html('section',
    html('div.row.apart', html('h2.title', summary.workload, html('span.quiet', ' ', summary.settings.replaceAll(',', ', '))),
      others.length > 1 && choice('Problem', others, problem.id, go)),
    html('p.quiet', summary.device, summary.goal && ` · goal: ${summary.goal}`),
    problem.warnings.map(warning => html('p.notice', warning)),
    best && html('div.tiles',
      tile('Best time', best.time, `${best.interval} from ${count(best.samples, 'sample')}`, best.fresh && ', timed again after the search'),
      best.speedup ? tile('Over the default schedule', overDefault(best), `which takes ${format(best.defaultSeconds, 's')}`)
        : tile('Over the default schedule', 'unknown', 'no default has a time'),
      limitTile(best),
      best.energy && tile('Energy', best.energy, 'for one call'),
      tile('The search', summary.convergence?.verdict, `${count(summary.trials, 'trial')}, ${summary.failed.toLocaleString('en')} failed`)),
    winner && html('p', problem.scheduleOf(winner, problem.baseline), problem.baseline && html('span.small.quiet', ' Bold differs from the default.')),
    fileLinks(problem.files, stem => stem.endsWith('-search') ? 'Convergence and knobs' : 'Pareto front'));
}

function limitTile(best) {
  if (!best.ofLimit) return tile('Of the device’s limit', 'unknown', best.limit);
  return tile(`Of the ${best.bound} limit`, percent(best.ofLimit), `${best.rate} of ${best.limit}`,
    best.ofLimit > 1.005 && '; the kernel outran the probe, so the true limit is higher');
}
