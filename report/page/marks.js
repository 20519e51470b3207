// The shapes of a chart's series, as SVG paths. chart.css colours them.

const circlePath = radius => (x, y) => `M${x - radius},${y}a${radius},${radius} 0 1 0 ${2 * radius},0a${radius},${radius} 0 1 0 ${-2 * radius},0`;

const glyphs = {
  faint: circlePath(2.8),
  ring: circlePath(3.8),
  dot: circlePath(4.5),
  winner: circlePath(10),
  hovered: circlePath(7.5),
  square: (x, y) => `M${x - 6.5},${y - 6.5}h13v13h-13z`,
  up: (x, y) => `M${x},${y - 7}l6.5,11h-13z`,
  down: (x, y) => `M${x},${y + 7}l6.5,-11h-13z`,
  tick: (x, y) => `M${x - 10},${y}h20`,
  chosen: (x, y) => `M${x - 18},${y}h9m18,0h9M${x},${y - 18}v9m0,18v9`,
};

// pathOf draws places, which are {x, y} in pixels, as glyphs or as a line.
function pathOf(mark, places) {
  const segment = ({x, y}, i) => {
    if (glyphs[mark]) return glyphs[mark](x, y);
    if (i === 0 || mark === 'stem' && i % 2 === 0) return `M${x},${y}`;
    return mark === 'steps' ? `H${x}V${y}` : `L${x},${y}`;
  };
  return svg('path', {class: mark, d: places.map(segment).join('')});
}

function legendOf(series) {
  const marks = new Map(series.filter(s => s.name).reverse().map(s => [s.name, s.mark]));
  return html('div.legend', [...marks].map(([name, mark]) => {
    const sample = pathOf(mark, glyphs[mark] ? [{x: 12, y: 12}] : [{x: 2, y: 12}, {x: 22, y: 12}]);
    return html('span', svg('svg', {width: 24, height: 24, 'aria-hidden': true}, sample), name);
  }));
}

// labelsOf puts each label on the first side of its point where it covers no other, or else leaves it out.
function labelsOf(places, frame) {
  const gap = 12, half = 7, letter = 5.9, longest = 48, taken = [];
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const isFree = box => box.left >= frame.left && box.right <= frame.right && box.top >= frame.top - half && box.bottom <= frame.bottom &&
    !taken.some(other => overlap(box, other));
  const labelled = places.filter(place => place.point.label);
  if (labelled.length < 100) taken.push(...labelled.map(({x, y}) => ({left: x - 5, right: x + 5, top: y - 4, bottom: y + 4})));
  return labelled.map(({x, y, mark, point}) => {
    const text = point.label.length > longest ? `${point.label.slice(0, longest - 1)}…` : point.label, width = letter * text.length;
    const offsets = mark === 'roof' ? [[-width, -gap], [gap, half]] : [[gap, 0], [-gap - width, 0], [-width / 2, gap + half], [-width / 2, -gap - half]];
    const box = offsets.map(([dx, dy]) => ({left: x + dx, right: x + dx + width, top: y + dy - half, bottom: y + dy + half})).find(isFree);
    if (!box) return null;
    taken.push(box);
    return svg('text', {class: 'label', x: (box.left + box.right) / 2, y: box.bottom - 3, 'text-anchor': 'middle'}, text);
  });
}
