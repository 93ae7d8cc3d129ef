// The list of violations. It is built a page at a time, and an entry's body when it is opened.

const pageSize = 50;
const queryOf = violation => violation.query ?? "(hidden: it is another role's)";

function violationFacts(violation) {
  const code = text => text && element('code', '', text);
  const facts = {
    Query: code(queryOf(violation)),
    Parameters: code(violation.parameters?.map((value, i) => `$${i + 1} = ${value ?? 'NULL'}`).join(', ')),
    Class: [violation.queryid && `queryid ${violation.queryid}`, `role ${violation.role}`,
            `database ${violation.database ?? '(dropped)'}`, `last seen ${moment(violation.last_seen)}`]
      .filter(Boolean).join(', '),
    Margin: `${percent(violation.margin)}, against a bound of ${percent(violation.bound)}`,
    Reason: violation.reason,
    Verdict: violation.state,
    Rival: violation.difference,
    Advice: violation.advice,
    Cure: code(violation.cure),
    Hint: code(violation.hint),
  };
  return element('dl', 'facts', ...Object.entries(facts).filter(([, value]) => value)
    .flatMap(([name, value]) => [element('dt', '', name), element('dd', '', value)]));
}

function violationEntry(violation, open) {
  const entry = element('details', '', element('summary', '',
    element('b', '', duration(violation.time_at_stake_ms)),
    element('span', violation.outcome, violation.outcome),
    element('code', '', queryOf(violation).slice(0, 300)),
    element('span', 'quiet', counted(violation.calls, 'call'))));
  const addBody = () => entry.append(element('div', '', violationFacts(violation),
                                             violation.plan ? planComparison(violation) : ''));
  entry.open = open;
  if (open) addBody();
  else entry.addEventListener('toggle', addBody, {once: true});
  return entry;
}

function matchesControls(violation) {
  const wanted = byId('search').value.trim().toLowerCase();
  return ['', violation.outcome].includes(byId('outcome').value) &&
    ['query', 'queryid', 'role', 'database', 'difference']
      .some(field => violation[field]?.toLowerCase().includes(wanted));
}

function showNextPage() {
  const list = byId('violations');
  const matches = report.violations.filter(matchesControls);
  for (const violation of matches.slice(list.children.length, list.children.length + pageSize))
    list.append(violationEntry(violation, violation === matches[0]));
  byId('more').hidden = list.children.length === matches.length;
  byId('shown').textContent = report.violations.length
    ? `Showing ${number(list.children.length)} of ${number(matches.length)}.`
    : 'None. Statements are checked once they reach pg_margin.min_cost or pg_margin.min_duration.';
}

for (const outcome of new Set(report.violations.map(violation => violation.outcome)))
  byId('outcome').append(new Option(outcome));
byId('controls').addEventListener('input', () => {
  byId('violations').replaceChildren();
  showNextPage();
});
byId('more').addEventListener('click', showNextPage);
showNextPage();
