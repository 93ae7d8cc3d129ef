// The totals and the charts.

const {server, status: totals} = report;
const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function showTotals() {
  byId('origin').textContent = `PostgreSQL ${server.postgres_version}, pg_margin ` +
    `${server.pg_margin_version}, mode ${totals.mode}, ${moment(totals.reported_at)}` +
    (server.shared_store ? '' : '. The store is per connection: preload pg_margin to see statements here.');
  const tiles = {
    'Classes seen': number(totals.classes),
    'Violations': number(totals.violations),
    [`Bound, ${server.role} in ${server.database}`]: totals.learned_bound == null ? '-' : percent(totals.learned_bound),
    'Time saved': duration(totals.time_saved_ms),
    'Time spent': duration(totals.search_ms + totals.trial_ms),
  };
  for (const [name, value] of Object.entries(tiles))
    byId('totals').append(element('div', '', element('dt', '', name), element('dd', '', value)));
}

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

// Each of these returns a chart's configuration, or the words to show instead.

function slowdownChart() {
  const buckets = report.buckets.filter(bucket => bucket.margin_to != null);
  if (buckets.every(bucket => bucket.max_slowdown == null)) return 'No trial has measured a slowdown yet.';
  const times = value => `${number(value)}x`;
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
  if (!(totals.ms_per_cost > 0 && totals.learned_bound < 1)) return [];
  const edge = (factor, fill) => ({
    data: [costs.min, costs.max].map(x => ({x, y: x * totals.ms_per_cost * factor})),
    showLine: true, borderWidth: 0, pointRadius: 0, pointHitRadius: 0, backgroundColor: colour('band'), fill,
  });
  return [edge(1 - totals.learned_bound, false), edge(1 / (1 - totals.learned_bound), '-1')];
}

function estimatesChart() {
  const points = report.decisions.filter(decision => decision.cost > 0 && decision.mean_ms > 0)
    .map(decision => ({x: decision.cost, y: decision.mean_ms, ...decision}));
  if (!points.length) return 'No checked statement has run yet.';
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

function balanceChart() {
  if (!totals.time_saved_ms && !totals.search_ms && !totals.trial_ms) return 'Nothing has been spent yet.';
  const bar = (label, name, data) => ({label, data, backgroundColor: colour(name), maxBarThickness: 48});
  return {
    type: 'bar',
    data: {
      labels: ['Saved', 'Spent'],
      datasets: [bar('Verdicts', 'green', [totals.time_saved_ms, null]),
                 bar('Trials', 'orange', [null, totals.trial_ms]),
                 bar('Searches', 'blue', [null, totals.search_ms])],
    },
    options: {
      indexAxis: 'y',
      scales: {x: {stacked: true, ticks: {callback: duration, maxRotation: 0, maxTicksLimit: 5}},
               y: {stacked: true, grid: {display: false}}},
      plugins: {tooltip: {callbacks: {label: item => `${item.dataset.label}: ${duration(item.raw)}`}}},
    },
  };
}

function drawCharts() {
  Object.assign(Chart.defaults, {color: colour('quiet'), borderColor: colour('line'),
                                 animation: false, maintainAspectRatio: false});
  Chart.defaults.plugins.legend.labels.boxWidth = 12;
  const charts = {slowdown: slowdownChart, estimates: estimatesChart, balance: balanceChart};
  for (const [id, configure] of Object.entries(charts)) {
    Chart.getChart(id)?.destroy();
    const chart = configure();
    if (typeof chart === 'string') byId(id)?.replaceWith(element('p', 'quiet', chart));
    else new Chart(id, chart);
  }
}

showTotals();
drawCharts();
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawCharts);
