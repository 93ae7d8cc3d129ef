// Events, the newest first.

const subjectKey = ({database, queryid}) => `${queryid} ${database}`;
const textsByKey = new Map(report.statements.map(statement =>
  [subjectKey(statement), statement.variants.find(variant => variant.query)?.query]));

function statementLink(event) {
  if (!event.queryid) return null;
  const name = `queryid=${event.queryid}`;
  if (!textsByKey.has(subjectKey(event))) return element('code', 'subject', name);
  return listLink('subject', {search: name}, textsByKey.get(subjectKey(event))?.slice(0, 300) ?? name);
}

function eventLine(event, namesStatement) {
  return element('div', 'event',
    element('time', 'quiet', moment(event.at)),
    element('div', '',
      element('p', '', element('b', '', event.event), event.actor && ` by ${event.actor}`,
              event.detail && `: ${event.detail}`),
      namesStatement && statementLink(event)));
}

const timeline = (events, firstPage, namesStatements) =>
  pagedList(events, firstPage, event => eventLine(event, namesStatements));
