// Everything from the database enters the page through element(), and so stays text.

const byId = id => document.getElementById(id);

// Control characters are invisible, and the bidirectional ones would reorder their neighbours.
const visible = text => text.replace(
  /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
  character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.map(child => child instanceof Node ? child : visible(String(child))));
  return node;
}

const number = value => value.toLocaleString('en', value < 100 ? {maximumSignificantDigits: 3}
                                                               : {maximumFractionDigits: 0});
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
const percent = fraction => `${(100 * fraction).toFixed(1)}%`;
const moment = timestamp => new Date(timestamp).toLocaleString();

function scaled(value, units) {
  const [size, unit] = units.find(([size]) => Math.abs(value) >= size) ?? units[units.length - 1];
  return `${number(value / size)} ${unit}`;
}

const duration = ms => scaled(ms, [[3.6e6, 'h'], [6e4, 'min'], [1e3, 's'], [1, 'ms']]);
const bytes = count => scaled(count, [[2 ** 30, 'GB'], [2 ** 20, 'MB'], [1024, 'kB'], [1, 'B']]);
