// Builds elements. A string always becomes a text node, so nothing from the database is ever read as markup.

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  return replace(node, children);
}

// replace takes nested lists, and passes over null, undefined, false and the empty string.
function replace(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(child => child != null && child !== false && child !== ''));
  return node;
}

// html('td.number', {title: '…'}, child, …) makes an element. The classes and the properties are optional.
function html(name, ...rest) {
  const [tag, ...classes] = name.split('.');
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  return fill(document.createElement(tag), {class: classes.join(' ') || undefined, ...properties}, rest);
}

function svg(tag, properties, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), properties, children);
}

function readData(id) {
  return JSON.parse(document.getElementById(id).textContent);
}
