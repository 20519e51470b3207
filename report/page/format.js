// Spells quantities, with the units that the report's data lists.

const report = readData('data');

function multipleFor(unit, x) {
  const multiples = report.multiples[unit] ?? [{name: unit === '1' ? '' : unit, size: 1}];
  return multiples.findLast(multiple => x * (1 + 1e-9) >= multiple.size) ?? multiples[0];
}

function isWhole(unit) {
  return unit === '' || unit === 'B';
}

function withUnit(number, multiple) {
  return ['', '×', '%'].includes(multiple.name) ? number + multiple.name : `${number} ${multiple.name}`;
}

function format(x, unit) {
  if (x == null) return '';
  const multiple = multipleFor(unit, x);
  const scaled = x / multiple.size;
  if (unit === '1') return String(shortNumber(scaled, 3));
  const exact = scaled === 0 || isWhole(unit) && Number.isInteger(scaled);
  return withUnit(exact || Math.abs(scaled) >= 99.95 ? scaled.toFixed(0) : scaled.toPrecision(3), multiple);
}

function shortNumber(x, digits = 10) {
  const rounded = Number(x.toPrecision(digits));
  return rounded !== 0 && Math.abs(rounded) < 1e-3 ? rounded.toExponential() : String(rounded);
}

function percent(share) {
  return `${(100 * share).toFixed(share > 0 && share < 0.01 ? 1 : 0)}%`;
}

function times(ratio) {
  return `${ratio.toFixed(2)}×`;
}

function count(n, noun) {
  return `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
