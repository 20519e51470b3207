// Fits an axis to its data: linear for a narrow range, logarithmic for a wide one, and then shifted if the data includes zero.

// fitScale gives a title, ticks, and place(value), which runs from 0 to 1.
function fitScale(axis, values, mostTicks) {
  if (axis.labels) {
    const named = axis.labels.map((label, value) => ({value, label}));
    const ticks = named.filter((_, i) => i % Math.ceil(named.length / mostTicks) === 0);
    return {title: axis.name, ticks, place: value => (value + 0.6) / (axis.labels.length + 0.2)};
  }
  const least = list => list.reduce((a, b) => Math.min(a, b), Infinity);
  const low = least(values), high = -least(values.map(value => -value)), leastPositive = least(values.filter(value => value > 0));
  const logarithmic = low >= 0 && high > 0 && (axis.scale ? axis.scale === 'log' : high >= 8 * leastPositive);
  return logarithmic ? logScale(axis, low, high, low === 0 ? leastPositive / 2 : 0, mostTicks) : linearScale(axis, low, high, mostTicks);
}

function linearScale(axis, low, high, mostTicks) {
  // A narrow range is not blown up, or noise would look like a difference.
  const margin = Math.max((high - low) / 16, axis.scale === 'linear' ? 0 : Math.abs(high) / 20) || 1;
  const from = low - margin, to = high + margin, multiple = multipleFor(axis.unit, high);
  const rough = (to - from) / multiple.size / mostTicks, decade = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max([1, 2, 5, 10].find(factor => factor * decade >= rough) * decade, multiple.size === 1 && isWhole(axis.unit) ? 1 : 0);
  const ticks = [];
  for (let i = Math.ceil((low >= 0 ? Math.max(from, 0) : from) / multiple.size / step); i * step * multiple.size <= to; i++) {
    ticks.push({value: i * step * multiple.size, label: shortNumber(i * step)});
  }
  return {title: multiple.name ? `${axis.name} (${multiple.name})` : axis.name, ticks, place: value => (value - from) / (to - from)};
}

// logScale steps by powers of two for sizes, counts and ratios, and by 1, 2, 5 or by decades for the rest.
function logScale(axis, low, high, shift, mostTicks) {
  const position = value => Math.log(value + shift);
  const span = position(high) - position(low), margin = Math.max(span / 16, 1 - span / 2);
  const place = value => (position(value) - position(low) + margin) / (span + 2 * margin);
  const binary = isWhole(axis.unit) || axis.unit === '×', base = binary ? 2 : 10;
  const first = Math.floor((position(low) - margin) / Math.log(base)), last = (position(high) + margin) / Math.log(base);
  const factors = binary || 3 * (span + 2 * margin) / Math.LN10 > mostTicks + 1 ? [1] : [1, 2, 5];
  const ticks = shift > 0 ? [{value: 0, label: '0'}] : [];
  for (let exponent = first; exponent <= last; exponent += Math.ceil((last - first) / mostTicks)) {
    for (const value of factors.map(factor => factor * base ** exponent)) {
      const multiple = multipleFor(axis.unit, value), crowdsZero = shift > 0 && (value < 2 * shift || place(value) - place(0) < 0.6 / mostTicks);
      if (place(value) >= 0 && place(value) <= 1 && !crowdsZero) {
        ticks.push({value, label: withUnit(shortNumber(value / multiple.size), multiple)});
      }
    }
  }
  return {title: `${axis.name}, log scale`, ticks, place};
}
