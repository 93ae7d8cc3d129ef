// The top of the page, and its start.

function showOrigin() {
  const {server, status, summary} = report;
  byId('origin').textContent =
    `PostgreSQL ${server.postgres_version}, pg_margin ${server.pg_margin_version}, ${moment(status.reported_at)}; ` +
    `counting since ${moment(status.stats_reset)}`;
  byId('mode').append(visible(summary.mode));
  byId('notices').append(...summary.notices.map(stepBlock));
  if (summary.cut) byId('notices').append(element('div', 'step', element('p', '', summary.cut)));
}

function showTotals() {
  const {status, summary} = report;
  const tile = (name, value, meaning) =>
    element('div', '', element('dt', '', name), element('dd', '', element('b', '', value), element('small', '', meaning)));
  const changed = listLink('', {show: 'changed'}, number(summary.changed));
  byId('totals').hidden = false;
  byId('totals').append(
    tile('Plans changed', changed, joined([
      `of ${counted(status.classes, 'statement')} seen`, status.rescues > 0 && counted(status.rescues, 'rescue'),
      summary.need_attention > 0 && counted(summary.need_attention, 'failing pin')], '; ')),
    tile('Still at stake', duration(summary.still_at_stake_ms), 'what better plans might save'),
    tile('Saved', duration(status.time_saved_ms), 'by changed plans'),
    tile('Lost', duration(status.time_lost_ms ?? 0), 'by changed plans that ran slower'),
    tile('Spent', duration(status.search_ms + status.trial_ms),
         `searches ${duration(status.search_ms)}, trials ${duration(status.trial_ms)}`));
}

function showHistory() {
  byId('history').hidden = false;
  byId('history').append(element('div', 'card', timeline(report.events, 3, true)));
}

showOrigin();
if (report.events.length > 0) showHistory();
if (report.summary.statements > 0) {
  showTotals();
  showStatements();
  showCharts();
}
