// A table that sorts and filters all of its rows, and draws only the first ones.
//
// A column has a title and value(row), which it sorts by. It may have cell(row) to show something else, text(row) for
// the filter to search, a unit, and a key by which a filter such as "registers<=64" names it.

function table(name, columns, rows, {pageRows = 12, linkOf, sortBy, example} = {}) {
  let kept = rows, shown = pageRows, order = {column: columns[sortBy], sign: 1};
  const body = html('tbody'), footer = html('div.row.small.quiet');
  const headings = columns.map(column => html(isNumeric(column) ? 'th.number' : 'th', html('button', {click: () => sort(column)}, column.title)));
  const filter = event => {
    kept = rows.filter(filterOf(event.target.value, columns));
    draw();
  };
  const sort = column => {
    order = {column, sign: order.column === column ? -order.sign : 1};
    draw();
  };
  const more = () => {
    shown *= 4;
    draw();
  };
  const draw = () => {
    columns.forEach((column, i) => {
      if (column === order.column) headings[i].setAttribute('aria-sort', order.sign > 0 ? 'ascending' : 'descending');
      else headings[i].removeAttribute('aria-sort');
    });
    replace(body, sorted(kept, order).slice(0, shown).map(row => tableRow(columns, row, linkOf?.(row))));
    const visible = Math.min(shown, kept.length);
    replace(footer, visible < rows.length && html('span', `${visible} of ${count(kept.length, 'row')}`),
      shown < kept.length && html('button', {click: more}, 'Show more'));
  };
  draw();
  const search = html('input.small', {type: 'search', 'aria-label': `Filter the ${name}`, placeholder: example ? `Filter, as in ${example}` : 'Filter', input: filter});
  return html('div.table', {'data-name': name}, rows.length > 1 && search,
    html('div.scroll', html('table', html('thead', html('tr', headings)), body)), footer);
}

function isNumeric(column) {
  return column.unit !== undefined;
}

function tableRow(columns, row, link) {
  const cells = columns.map(column => html(isNumeric(column) ? 'td.number' : 'td', column.cell ? column.cell(row) : cellText(column, row)));
  if (!link) return html('tr', cells);
  return html('tr.link', {tabindex: 0, click: () => go(link), keydown: event => event.key === 'Enter' && go(link)}, cells);
}

function cellText(column, row) {
  const value = column.value(row);
  return typeof value === 'number' ? format(value, column.unit) : value ?? '';
}

const collator = new Intl.Collator('en', {numeric: true});

// sorted puts rows without a value last, in either direction.
function sorted(rows, {column, sign}) {
  if (!column) return rows;
  return rows.map(row => [column.value(row), row]).sort(([a], [b]) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return sign * (typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(a, b));
  }).map(([, row]) => row);
}
