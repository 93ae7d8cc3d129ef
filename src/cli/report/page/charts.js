// The charts, each with its figures as a table.

const totals = report.status;
const hasBand = totals.ms_per_cost > 0 && totals.learned_bound < 1;
const points = report.decisions.filter(decision => decision.cost > 0 && decision.mean_ms > 0)
  .map(decision => ({x: decision.cost, y: decision.mean_ms, ...decision}));
const times = value => `${number(value)}x`;
const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const axisTitle = text => ({display: true, text});

function logAxis(format, options) {
  const isPowerOfTen = value => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9;
  return {
    type: 'logarithmic',
    afterBuildTicks: axis => {
      const decades = axis.ticks.filter(tick => isPowerOfTen(tick.value));
      if (decades.length > 1) axis.ticks = decades;
    },
    ticks: {callback: format, maxRotation: 0, maxTicksLimit: 8},
    ...options,
  };
}

function slowdownChart() {
  const buckets = report.buckets.filter(bucket => bucket.margin_to != null);
  const bars = (label, field, name) => ({
    label, data: buckets.map(bucket => bucket[field]), backgroundColor: colour(name), minBarLength: 2,
  });
  return {
    type: 'bar',
    data: {
      labels: buckets.map(bucket => [bucket.bucket, number(bucket.decisions)]),
      datasets: [bars('Mean', 'mean_slowdown', 'blue'), bars('Worst', 'max_slowdown', 'orange')],
    },
    options: {
      scales: {
        x: {title: axisTitle('Margin, and decisions'), grid: {display: false},
            ticks: {autoSkip: false, maxRotation: 0, font: {size: 10}}},
        y: logAxis(times, {min: 1, suggestedMax: 10}),
      },
      plugins: {tooltip: {callbacks: {title: ([item]) => buckets[item.dataIndex].bucket,
                                      label: item => `${item.dataset.label}: ${times(item.raw)}`}}},
    },
  };
}

// The powers of ten that enclose the values.
function decadesAround(values) {
  const logs = values.map(Math.log10).sort((a, b) => a - b);
  return {min: 10 ** Math.floor(logs[0]), max: 10 ** (Math.floor(logs[logs.length - 1]) + 1)};
}

function boundBand(costs) {
  if (!hasBand) return [];
  const edge = (factor, fill) => ({
    data: [costs.min, costs.max].map(x => ({x, y: x * totals.ms_per_cost * factor})),
    showLine: true, borderWidth: 0, pointRadius: 0, pointHitRadius: 0, backgroundColor: colour('band'), fill,
  });
  return [edge(1 - totals.learned_bound, false), edge(1 / (1 - totals.learned_bound), '-1')];
}

function estimatesChart() {
  const costs = decadesAround(points.map(point => point.x));
  const dots = (label, name, ...outcomes) => ({
    label, data: points.filter(point => outcomes.includes(point.outcome)),
    backgroundColor: colour(name), borderWidth: 0, pointRadius: points.length > 500 ? 1.5 : 3,
  });
  const describe = ({raw}) => `${raw.queryid ?? 'hidden'}: cost ${number(raw.x)}, ${duration(raw.y)}`;
  return {
    type: 'scatter',
    data: {datasets: [dots('Measured', 'green', 'measured'),
                      dots('Refused', 'orange', 'undecided', 'indistinguishable'),
                      dots('Other', 'grey', 'only', 'clear', 'tiebreak'), ...boundBand(costs)]},
    options: {
      scales: {x: logAxis(value => value.toLocaleString('en', {notation: 'compact'}),
                          {title: axisTitle('Cost'), ...costs}),
               y: logAxis(value => `${number(value)} ms`, decadesAround(points.map(point => point.y)))},
      plugins: {legend: {labels: {filter: item => item.text}},
                tooltip: {filter: (item, index) => item.raw.outcome && index < 5, callbacks: {label: describe}}},
    },
  };
}

function figureTable(heading, rows) {
  const row = (tag, cells) => element('tr', '', ...cells.map(cell => element(tag, '', cell)));
  const table = element('table', '', row('th', heading));
  for (const cells of rows) table.append(row('td', cells));
  return element('div', 'table', table);
}

const slowdownTable = () => figureTable(['Margin', 'Decisions', 'Mean slowdown', 'Worst'], report.buckets.map(bucket =>
  [bucket.bucket, number(bucket.decisions),
   ...[bucket.mean_slowdown, bucket.max_slowdown].map(value => value == null ? '-' : times(value))]));

const estimatesTable = () => figureTable(['queryid', 'Outcome', 'Cost', 'Mean time'], points.map(point =>
  [point.queryid ?? 'hidden', point.outcome, number(point.cost), duration(point.mean_ms)]));

const charts = [
  {id: 'savings', configure: savingsChart, table: savingsTable, hasData: report.savings_by_hour.length > 0},
  {id: 'slowdown', configure: slowdownChart, table: slowdownTable,
   hasData: report.buckets.some(bucket => bucket.max_slowdown != null)},
  {id: 'scatter', configure: estimatesChart, table: estimatesTable, hasData: points.length > 0},
].filter(chart => chart.hasData);

function drawCharts() {
  Object.assign(Chart.defaults, {color: colour('quiet'), borderColor: colour('line'),
                                 animation: false, maintainAspectRatio: false});
  Chart.defaults.plugins.legend.labels.boxWidth = 12;
  for (const {id, configure} of charts) {
    const canvas = byId(id).querySelector('canvas');
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, configure());
  }
}

function showCharts() {
  const {role, database} = report.server;
  byId('estimates').hidden = charts.every(chart => chart.id === 'savings');
  byId('band').append(visible(joined([
    'A point for each variant that was checked.',
    `The learned bound of role ${role} in database ${database} is ${percent(totals.learned_bound)}.`,
    hasBand && `The band shows it, around ${duration(totals.ms_per_cost)} for a unit of cost.`], ' ')));
  for (const {id, table} of charts) {
    byId(id).hidden = false;
    byId(id).append(disclosure('', element('summary', '', 'The figures'), table));
  }
  drawCharts();
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawCharts);
}
