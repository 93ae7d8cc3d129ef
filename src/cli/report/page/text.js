// Everything from the database enters the page through element(), and so stays text.

const byId = id => document.getElementById(id);
const report = JSON.parse(byId('report').textContent);

// Control characters are invisible, and the bidirectional ones would reorder their neighbours.
const visible = text => text.replace(
  /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
  character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

// A child that is false, null or undefined is left out.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(child => child != null && child !== false)
    .map(child => child instanceof Node ? child : visible(String(child))));
  return node;
}

const joined = (parts, separator = ', ') => parts.filter(Boolean).join(separator);
const sentence = phrase => `${phrase[0].toUpperCase()}${phrase.slice(1)}.`;
const number = value => value.toLocaleString('en', value < 100 ? {maximumSignificantDigits: 3}
                                                               : {maximumFractionDigits: 0});
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
const percent = fraction => `${(100 * fraction).toFixed(1)}%`;

function scaled(value, units) {
  const [size, unit] = units.find(([size]) => Math.abs(value) >= size) ?? units[units.length - 1];
  return `${number(value / size)}\u00a0${unit}`;
}

const duration = ms => scaled(ms, [[3.6e6, 'h'], [6e4, 'min'], [1e3, 's'], [1, 'ms']]);
const bytes = count => scaled(count, [[2 ** 30, 'GB'], [2 ** 20, 'MB'], [1024, 'kB'], [1, 'B']]);

// In the server's zone, not the browser's, so that everyone who is sent the page reads the same.
const moment = timestamp => timestamp.replace(/T([\d:]+)(\.\d+)?(.*)/,
  (_all, time, _fraction, offset) => ` ${time} UTC${offset === '+00:00' ? '' : offset}`);
