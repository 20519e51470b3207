// Draws a chart as package figure describes it, at the width that the page gives it.
// Here a point's tip may also be a function that builds one.

function chart(description, height = 320) {
  const series = description.series.filter(s => s.points.length > 0);
  const canvas = html('div', {style: `height: ${height}px`});
  let drawnWidth = 0;
  new ResizeObserver(() => {
    const width = canvas.clientWidth;
    if (width > 0 && width !== drawnWidth && series.length > 0) replace(canvas, drawChart({...description, series}, drawnWidth = width, height));
  }).observe(canvas);
  return html('figure.chart', description.title && html('figcaption', description.title), canvas, legendOf(series));
}

function drawChart(description, width, height) {
  const points = description.series.flatMap(s => s.points);
  const vertical = fitScale(description.y, points.map(point => point.y), 7);
  const tickWidth = 6.4 * Math.max(...vertical.ticks.map(tick => tick.label.length), 3);
  const frame = {left: 32 + tickWidth, right: width - 26, top: 12, bottom: height - 44};
  const horizontal = fitScale(description.x, points.map(point => point.x), Math.max(3, Math.floor((frame.right - frame.left) / 85)));
  const round = pixels => Math.round(10 * pixels) / 10;
  const xOf = value => round(frame.left + horizontal.place(value) * (frame.right - frame.left));
  const yOf = value => round(frame.bottom - vertical.place(value) * (frame.bottom - frame.top));
  const layers = description.series.map(({mark, points}) => points.map(point => ({x: xOf(point.x), y: yOf(point.y), mark, point})));
  const grid = horizontal.ticks.map(tick => `M${xOf(tick.value)},${frame.top}V${frame.bottom}`)
    .concat(vertical.ticks.map(tick => `M${frame.left},${yOf(tick.value)}H${frame.right}`));
  const drawing = svg('svg', {width, height, role: 'img', 'aria-label': `${vertical.title} against ${horizontal.title}`},
    svg('path', {class: 'grid', d: grid.join('')}),
    horizontal.ticks.map(tick => svg('text', {x: xOf(tick.value), y: frame.bottom + 16, 'text-anchor': 'middle'}, tick.label)),
    vertical.ticks.map(tick => svg('text', {x: frame.left - 6, y: yOf(tick.value) + 4, 'text-anchor': 'end'}, tick.label)),
    svg('text', {class: 'axis', x: (frame.left + frame.right) / 2, y: height - 8, 'text-anchor': 'middle'}, horizontal.title),
    svg('text', {class: 'axis', transform: `translate(13 ${(frame.top + frame.bottom) / 2}) rotate(-90)`, 'text-anchor': 'middle'}, vertical.title),
    layers.map(places => pathOf(places[0].mark, places)),
    labelsOf(layers.flat(), frame));
  followPointer(drawing, layers.flat().filter(place => place.point.tip));
  return drawing;
}

// followPointer answers for the nearest point, so that small and crowded ones are easy to hit. Of equals, the topmost wins.
function followPointer(drawing, places) {
  const reach = 18, halo = drawing.appendChild(svg('g', {}));
  const nearest = event => {
    const box = drawing.getBoundingClientRect();
    let found = null, least = reach;
    for (const place of places) {
      const distance = Math.hypot(box.left + place.x - event.clientX, box.top + place.y - event.clientY) - (place.mark === 'faint' ? 0 : 2);
      if (distance <= least) [found, least] = [place, distance];
    }
    return found;
  };
  const point = (event, place) => {
    replace(halo, place && pathOf('hovered', [place]));
    drawing.style.cursor = place?.point.link ? 'pointer' : '';
    if (place) showTip(event, typeof place.point.tip === 'function' ? place.point.tip() : place.point.tip);
    else hideTip();
  };
  drawing.addEventListener('pointermove', event => point(event, nearest(event)));
  drawing.addEventListener('pointerleave', event => point(event, null));
  drawing.addEventListener('click', event => {
    const link = nearest(event)?.point.link;
    if (link) go(link);
  });
}
