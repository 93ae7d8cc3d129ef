// One statement: its row in the list, and what opens under it.

function textOf(statement) {
  if (!statement.queryid) return "(hidden: it is another role's)";
  return statement.variants.find(variant => variant.query)?.query ?? `queryid=${statement.queryid} (no text is kept)`;
}

const savingsWords = savings => `${savings.is_lower_bound ? 'at least ' : ''}${duration(savings.net_ms)} net: ` +
  `${duration(savings.saved_ms)} saved, ${duration(savings.lost_ms)} lost, ${duration(savings.spent_ms)} spent on learning`;

function standingFacts(statement) {
  const meanings = statement.labels.map(label => element('div', '', badge(label), ` ${sentence(report.glossary[label])}`));
  return facts({
    'Runs now': element('b', '', statement.runs_now),
    State: meanings.length > 0 && element('div', '', ...meanings),
    Time: `${duration(statement.still_at_stake_ms)} still at stake; ${savingsWords(statement.savings)}`,
    Calls: statement.last_seen && joined([number(statement.calls),
                                          statement.rescues > 0 && `${number(statement.rescues)} rescued`,
                                          `last seen ${moment(statement.last_seen)}`]),
    Role: joined([`${statement.role ?? 'every role'} in database ${statement.database ?? '(dropped)'}`,
                  statement.role && statement.mode && `configured for ${statement.mode}`]),
    queryid: statement.queryid &&
      element('span', 'queryid', element('code', '', statement.queryid), copyButton(statement.queryid, 'queryid')),
  });
}

function statementBody(statement, isFound) {
  const hasCommand = statement.database && statement.steps.some(step => step.command);
  return element('div', 'statement-body',
    element('div', 'columns',
      element('div', '', standingFacts(statement),
              statement.events.length > 0 && element('h3', '', 'Timeline'),
              statement.events.length > 0 && timeline(statement.events, 4, false)),
      element('div', '',
              element('div', 'steps',
                      element('h3', '', 'Next step ', hasCommand && element('span', 'quiet', `in database ${statement.database}`)),
                      ...statement.steps.map(stepBlock)),
              statement.times && timesFigure(statement))),
    statement.variants.length > 0 && variantList(statement.variants, isFound));
}

function statementRow(statement, isFound, open) {
  const figure = (ms, words) => ms > 0 && element('div', '', element('b', '', duration(ms)), ` ${words}`);
  const [next] = statement.steps;
  return disclosure('statement', element('summary', '',
    element('span', 'badges', ...statement.labels.map(badge)),
    element('code', '', textOf(statement).slice(0, 400)),
    element('div', 'figures', figure(statement.still_at_stake_ms, 'at stake'), figure(statement.time_saved_ms, 'saved'),
            element('div', 'quiet', joined([counted(statement.calls, 'call'), statement.database], ' in '))),
    element('div', 'next', element('b', next.command ? '' : 'quiet', next.action),
            next.command && element('span', '', element('code', '', next.command), copyButton(next.command, 'command')))),
  () => statementBody(statement, isFound), open);
}
