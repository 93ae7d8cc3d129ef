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

function showHistory() {
  byId('history').hidden = false;
  byId('history').append(element('div', 'card', timeline(report.events, 3, true)));
}

showOrigin();
if (report.events.length > 0) showHistory();
if (report.summary.statements > 0) {
  showAnswers();
  showStatements();
  showCharts();
}
