// Charts over time: the server's net savings, and one statement's time.

const hourMs = 3.6e6;
// The server's zone, as everywhere on the page.
const zone = report.status.reported_at.match(/([+-])(\d\d):(\d\d)/) ?? ['', '+', '0', '0'];
const zoneMs = (zone[1] === '-' ? -6e4 : 6e4) * (60 * Number(zone[2]) + Number(zone[3]));
const clock = (ms, from, to) => new Date(ms + zoneMs).toISOString().slice(from, to).replace('T', ' ');

// Hours in which nothing happened have no row.
function everyHour() {
  const byStart = new Map(report.savings_by_hour.map(hour => [Date.parse(hour.hour), hour]));
  const last = Date.parse(report.status.reported_at);
  const hours = [];
  for (let start = Math.min(...byStart.keys()); start <= last; start += hourMs)
    hours.push({start, saved_ms: 0, lost_ms: 0, spent_ms: 0, net_ms: 0, ...byStart.get(start)});
  return hours;
}

function savingsChart() {
  const hours = everyHour();
  return {
    type: 'bar',
    data: {
      labels: hours.map(hour => clock(hour.start, 5, 16)),
      datasets: [{data: hours.map(hour => hour.net_ms), maxBarThickness: 48,
                  backgroundColor: hours.map(hour => colour(hour.net_ms < 0 ? 'orange' : 'green'))}],
    },
    options: {
      scales: {x: {grid: {display: false}, ticks: {maxRotation: 0, maxTicksLimit: 6}},
               y: {ticks: {callback: duration, maxTicksLimit: 5}}},
      plugins: {legend: {display: false}, tooltip: {callbacks: {label: item => duration(item.raw)}}},
    },
  };
}

const savingsTable = () => figureTable(['Hour', 'Saved', 'Lost', 'Spent', 'Net'], everyHour().map(hour =>
  [clock(hour.start, 0, 16), ...[hour.saved_ms, hour.lost_ms, hour.spent_ms, hour.net_ms].map(duration)]));

const planChanges = ['flipped', 'adopted', 'withdrawn', 'suspended', 'pinned', 'forced', 'released', 'lapsed',
                     'restored', 'cured'];

function timesOf({times: {from, step_seconds: seconds, mean_ms: means}}) {
  return means.map((y, step) => ({x: Date.parse(from) + 1000 * seconds * (step + 0.5), y})).filter(point => point.y != null);
}

function timesChart(statement) {
  const steps = timesOf(statement);
  const stepMs = 1000 * statement.times.step_seconds;
  const top = 1.1 * Math.max(...steps.map(step => step.y));
  const marks = statement.events.map(event => ({x: Date.parse(event.at), y: top, name: event.event}))
    .filter(mark => planChanges.includes(mark.name) && mark.x >= steps[0].x - stepMs);
  const when = ms => stepMs < 6e4 ? clock(ms, 11, 19) : clock(ms, 5, 16);
  return {
    type: 'scatter',
    data: {datasets: [
      {label: 'Mean time', data: steps, showLine: true, borderColor: colour('blue'), backgroundColor: colour('blue')},
      {label: 'Plan change', data: marks.flatMap(mark => [{...mark, y: 0}, mark, {x: mark.x, y: null}]), showLine: true,
       borderColor: colour('orange'), backgroundColor: colour('orange'), borderWidth: 1, pointStyle: 'triangle',
       pointRadius: ({raw}) => raw?.y > 0 ? 4 : 0}]},
    options: {
      scales: {x: {ticks: {callback: when, maxRotation: 0, maxTicksLimit: 5}},
               y: {min: 0, ticks: {callback: duration, maxTicksLimit: 5}}},
      plugins: {tooltip: {callbacks: {label: ({raw}) => `${when(raw.x)}: ${raw.name ?? duration(raw.y)}`}}},
    },
  };
}

function timesFigure(statement) {
  const canvas = element('canvas');
  canvas.setAttribute('role', 'img');
  canvas.setAttribute('aria-label', 'Mean time, with plan changes. The figures follow.');
  // It takes its size from the page, so it has to be in it.
  requestAnimationFrame(() => new Chart(canvas, timesChart(statement)));
  const table = () => figureTable(['At', 'Mean time'], timesOf(statement).map(step => [clock(step.x, 0, 19), duration(step.y)]));
  return element('figure', 'times', element('figcaption', '', 'Its time, and changes of its plan'), element('div', '', canvas),
                 disclosure('', element('summary', '', 'The figures'), table));
}
