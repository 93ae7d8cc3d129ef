// The three answers that the page opens with.

function showSaved() {
  const {summary, status} = report;
  const {savings} = summary;
  const tile = (name, value, meaning) =>
    element('div', '', element('dt', '', name), element('dd', '', element('b', '', value), element('small', '', meaning)));
  const atLeast = savings.is_lower_bound ? '\u2265\u00a0' : '';
  byId('totals').append(
    tile('Net', atLeast + duration(savings.net_ms), 'for callers: saved, less lost and spent'),
    tile('Saved', atLeast + duration(savings.saved_ms),
         `${duration(savings.measured_ms)} measured, ${duration(savings.estimated_ms)} estimated`),
    tile('Lost', duration(savings.lost_ms), 'by changed plans that ran slower'),
    tile('Spent', duration(savings.spent_ms), `on learning; the worker took ${duration(savings.worker_ms)}`),
    tile('Plans changed', listLink('', {show: 'changed'}, number(summary.changed)), joined([
      `of ${counted(status.classes, 'statement')} seen`, status.rescues > 0 && counted(status.rescues, 'rescue')], '; ')),
    tile('Still at stake', duration(summary.still_at_stake_ms), 'what better plans would save'));
}

const statementLinks = queryids => element('p', 'subjects', ...queryids.slice(0, 3).filter(Boolean).map(queryid => {
  const statement = report.statements.find(listed => listed.queryid === queryid);
  return statement ? listLink('subject', {search: `queryid=${queryid}`}, textOf(statement).slice(0, 300))
                   : element('code', 'subject', `queryid=${queryid}`);
}));

const cureBlock = cure => element('div', 'step',
  element('p', '', element('b', '', `${duration(cure.saving_ms)} `), joined([
    joined([cure.cause, cure.relation], ' on '), counted(cure.statements, 'statement'),
    cure.index_bytes != null && `at most ${bytes(cure.index_bytes)}`,
    cure.writes_per_second != null && `${number(cure.writes_per_second)} writes a second`], '; ')),
  statementLinks(cure.queryids.slice(0, 1)), codeBlock(cure.cure, 'cure'));

const concernBlock = concern => element('div', 'step',
  element('p', '', element('b', '', `${concern.what}. `), `${concern.step.action}. `, concern.step.why),
  statementLinks([concern.queryid]), concern.step.command && codeBlock(concern.step.command, 'command'));

function showAnswers() {
  const fill = (id, items, build, otherwise) =>
    byId(id).append(items.length > 0 ? pagedList(items, 3, build) : element('p', 'quiet', otherwise));
  byId('answers').hidden = false;
  showSaved();
  byId('cures').querySelector('small').append(visible(`in database ${report.server.database}`));
  fill('cures', report.cures, cureBlock, 'No cure is known.');
  fill('attention', report.summary.attention, concernBlock, 'Nothing.');
}
