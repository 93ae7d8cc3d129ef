// The small parts that the page is made of.

// A page that is served over plain HTTP has no navigator.clipboard.
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  document.addEventListener('copy', event => {
    event.clipboardData.setData('text/plain', text);
    event.preventDefault();
  }, {once: true});
  if (!document.execCommand('copy')) throw new Error('the browser refused to copy');
}

// It copies the text as the server has it, not as it is shown.
function copyButton(text, what) {
  const button = element('button', 'copy', 'Copy');
  button.type = 'button';
  button.setAttribute('aria-label', `Copy the ${what}`);
  const say = word => {
    button.textContent = word;
    setTimeout(() => { button.textContent = 'Copy'; }, 1500);
  };
  button.addEventListener('click', () => copy(text).then(() => say('Copied'), () => say('Failed')));
  return button;
}

const longText = 700;

function codeBlock(text, what, copied = text) {
  const code = element('code', '', text.length > longText ? `${text.slice(0, longText)}… ` : text);
  if (text.length > longText) {
    const more = element('button', '', `Show all ${number(text.length)} characters`);
    more.addEventListener('click', () => code.replaceChildren(visible(text)));
    code.append(more);
  }
  return element('div', 'code', copyButton(copied, what), code);
}

function badge(label) {
  const node = element('span', `badge ${label}`, label);
  node.title = report.glossary[label] ?? '';
  return node;
}

// Leads to the list of statements, with a search or a filter.
function listLink(className, state, text) {
  const link = element('a', className, text);
  link.href = `#${new URLSearchParams(state)}`;
  link.addEventListener('click', () => setTimeout(() => byId('statements').scrollIntoView()));
  return link;
}

// Those without a value are left out.
const facts = named => element('dl', 'facts', ...Object.entries(named).filter(([, value]) => value)
  .flatMap(([name, value]) => [element('dt', '', name), element('dd', '', value)]));

const stepBlock = step => element('div', 'step',
  element('p', '', element('b', '', `${step.action}. `), step.why),
  step.command && codeBlock(step.command, 'command'));

// The body is built when it is first opened.
function disclosure(className, summary, buildBody, open = false) {
  const details = element('details', className, summary);
  const addBody = () => details.append(buildBody());
  details.open = open;
  if (open) addBody();
  else details.addEventListener('toggle', addBody, {once: true});
  return details;
}

// Shows the first items, and a button for more. onShow is told how many are shown.
function pagedList(items, firstPage, build, onShow = _count => {}) {
  const laterPage = 50;
  const list = element('div', 'items');
  const more = element('button', 'more');
  const show = count => {
    list.append(...items.slice(list.children.length, list.children.length + count).map(build));
    const left = items.length - list.children.length;
    more.hidden = left === 0;
    more.textContent = left > laterPage ? `Show ${laterPage} more of ${number(left)}` : `Show ${left} more`;
    onShow(list.children.length);
  };
  more.addEventListener('click', () => show(laterPage));
  show(firstPage);
  return element('div', '', list, more);
}
