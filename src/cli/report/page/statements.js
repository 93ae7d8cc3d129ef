// The list of statements, and its search and filters. The address holds their state, so that Back,
// Forward and a reload bring back the same list.

const searchBox = /** @type {HTMLInputElement} */ (byId('search'));
const controls = /** @type {HTMLFormElement} */ (byId('controls'));

const hasLabel = (...labels) => statement => labels.some(label => statement.labels.includes(label));
const filters = {
  all: {
    name: 'All', test: () => true,
    meaning: `Failing pins first, then by time at stake: ${report.glossary['at stake']}.`,
  },
  changed: {
    name: 'Changed plans', test: statement => statement.changed,
    meaning: "A verdict's or an operator's plan runs in place of the planner's.",
  },
  ...Object.fromEntries([...new Set(report.statements.flatMap(statement => statement.labels))]
    .filter(label => label !== 'changed').sort()
    .map(label => [label, {name: label, test: hasLabel(label), meaning: sentence(report.glossary[label])}])),
};

const variantFields = ['query', 'outcome', 'reason', 'difference', 'plan', 'rival_plan', 'state', 'state_reason',
                       'verdict_difference', 'hint', 'advice', 'cure'];
const variantText = variant => joined([...variantFields.map(field => variant[field]), ...variant.literals], '\n');
const statementText = statement => joined([
  statement.queryid, statement.role, statement.database, ...statement.labels,
  ...statement.events.flatMap(event => [event.event, event.detail, event.actor]),
  ...statement.variants.map(variantText)], '\n');

const searchTexts = new Map();
function searchText(item, textOfItem) {
  if (!searchTexts.has(item)) searchTexts.set(item, textOfItem(item).toLowerCase());
  return searchTexts.get(item);
}

// Every word must occur. Of a log entry or of EXPLAIN's output, only the query id counts.
function searchFor(text) {
  const queryid = text.match(/query[_ ]?id(?:entifier)?"?\s*[=: ]\s*["']?(-?\d+)/i)?.[1];
  const words = queryid ? [] : text.toLowerCase().split(/\s+/).filter(Boolean);
  const finds = textOfItem => item => words.every(word => searchText(item, textOfItem).includes(word));
  return {
    findsStatement: queryid ? statement => statement.queryid?.startsWith(queryid) : finds(statementText),
    findsVariant: finds(variantText),
  };
}

function showList() {
  const filterName = new FormData(controls).get('show').toString();
  const {findsStatement, findsVariant} = searchFor(searchBox.value);
  const matches = report.statements.filter(filters[filterName].test).filter(findsStatement);
  const total = counted(report.summary.statements, 'statement');
  const tell = shown => {
    byId('shown').textContent = joined([
      matches.length === 0 ? `No match among ${counted(report.statements.length, 'statement')}.`
        : matches.length === report.statements.length ? `Showing ${number(shown)} of ${total}.`
          : `Showing ${number(shown)} of ${number(matches.length)} that match, out of ${total}.`,
      report.summary.cut], ' ');
  };
  byId('meaning').textContent = filters[filterName].meaning;
  const opened = searchBox.value.trim() || matches.length === 1 ? matches[0] : null;
  byId('list').replaceChildren(pagedList(
    matches, 50, statement => statementRow(statement, findsVariant, statement === opened), tell));
}

function followAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  searchBox.value = state.get('search') ?? '';
  const wanted = Object.keys(filters).find(name => name === state.get('show')) ?? 'all';
  for (const choice of byId('filters').querySelectorAll('input')) choice.checked = choice.value === wanted;
  showList();
}

function filterChoice([name, filter]) {
  const choice = Object.assign(element('input'), {type: 'radio', name: 'show', value: name});
  return element('label', '', choice, `${filter.name} `,
                 element('b', '', number(report.statements.filter(filter.test).length)));
}

function showStatements() {
  byId('statements').hidden = false;
  byId('others').textContent = `All statements that are not listed: ${savingsWords(report.summary.other_savings)}.`;
  byId('filters').append(...Object.entries(filters).map(filterChoice));
  controls.addEventListener('submit', event => event.preventDefault());
  controls.addEventListener('input', () => {
    showList();
    const show = new FormData(controls).get('show').toString();
    history.replaceState(null, '', `#${new URLSearchParams({search: searchBox.value, show})}`);
  });
  addEventListener('hashchange', followAddress);
  followAddress();
}
