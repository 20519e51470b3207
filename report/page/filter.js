// Reads a table's filter: words that a row must all have, and comparisons such as "vector=4" or "time<1.5ms".

const comparisons = {
  '<=': (a, b) => a <= b, '>=': (a, b) => a >= b, '!=': (a, b) => a !== b, '<': (a, b) => a < b, '>': (a, b) => a > b, '=': (a, b) => a === b,
};

function filterOf(query, columns) {
  const words = query.toLowerCase().replace(/\s*(<=|>=|!=|[<>=])\s*/g, '$1').split(/[\s,]+/).filter(Boolean);
  const textOf = row => columns.map(column => column.text ? column.text(row) : cellText(column, row)).join(' ').toLowerCase();
  const tests = words.map(word => comparisonOf(word, columns) ?? (row => textOf(row).includes(word)));
  return row => tests.every(test => test(row));
}

// comparisonOf gives null unless the word starts with the key of a column.
function comparisonOf(word, columns) {
  const [, name, operator, operand] = word.match(/^([^<>=!]+)(<=|>=|!=|[<>=])(.+)$/) ?? [];
  const keyOf = column => (column.key ?? column.title).toLowerCase();
  const column = columns.find(c => keyOf(c) === name) ?? columns.find(c => keyOf(c).startsWith(`${name}_`));
  if (!column) return null;
  const amount = amountOf(operand, column.unit);
  return row => {
    const value = column.value(row);
    return value != null && (typeof value === 'number' ? comparisons[operator](value, amount) : comparisons[operator](value.toLowerCase(), operand));
  };
}

function amountOf(text, unit) {
  const suffix = text.replace(/^[-+]?[\d.]+(e[-+]?\d+)?/, '').replace(/^u/, 'µ');
  return parseFloat(text) * (report.multiples[unit]?.find(multiple => multiple.name.toLowerCase() === suffix)?.size ?? 1);
}
