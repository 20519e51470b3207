// The small parts that sections are made of.

function section(id, title, ...children) {
  return html('section', {id}, html('h2', title), children);
}

function tile(caption, figure, ...notes) {
  return html('div.tile', caption, html('b', figure), notes);
}

function meter(share) {
  return html('span.meter', html('i', {style: `width: ${100 * Math.min(share, 1)}%`}));
}

function chips(texts) {
  return html('span.chips', texts.map(text => html('span.chip', text)));
}

function choice(label, options, chosen, onChange) {
  const list = options.map(([value, text]) => html('option', {value, selected: value === chosen}, text));
  return html('label', html('span.quiet', label, ' '), html('select', {name: label, change: event => onChange(event.target.value)}, list));
}

// copyable shows text with a button that copies it, or selects it where a page may not use the clipboard.
function copyable(title, text, kind) {
  const block = html(`pre.${kind}`, text);
  const copy = async event => {
    getSelection().selectAllChildren(block);
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    event.target.textContent = copied ? 'Copied' : 'Selected';
  };
  return [html('div.row.apart', html('h3', title), html('button.small', {click: copy}, 'Copy')), block];
}

// fileLinks offers the files beside the page, those of one figure together.
function fileLinks(names, captionOf = stem => stem) {
  const byStem = new Map();
  for (const name of names ?? []) {
    const [stem, extension] = name.split('.');
    byStem.set(stem, [...byStem.get(stem) ?? [], ' ', html('a', {href: name}, extension.toUpperCase())]);
  }
  return byStem.size > 0 && html('p.files', [...byStem].map(([stem, links]) => html('span', captionOf(stem), ':', links)));
}

function showTip(event, content) {
  const tip = replace(document.getElementById('tip'), content);
  const gap = 14;
  tip.hidden = false;
  tip.style.left = tip.style.top = 0;
  const beside = (at, size, room) => `${Math.max(0, at + gap + size < room ? at + gap : at - gap - size)}px`;
  const {offsetWidth, offsetHeight} = tip;
  tip.style.left = beside(event.clientX, offsetWidth, innerWidth);
  tip.style.top = beside(event.clientY, offsetHeight, innerHeight);
}

function hideTip() {
  document.getElementById('tip').hidden = true;
}
