// Two plans side by side, with the lines that only one of them has marked.

// A node is the same at another depth or with other estimates.
const essence = line => line.replace(/^\s*(->\s*)?/, '').replace(/\s+\((cost|rows|actual)[= ].*/, '');

// Pairs of lines, by the longest common subsequence. Each side has {line, differs} or is absent.
function alignedLines(left, right) {
  const [a, b] = [left.map(essence), right.map(essence)];
  const common = Array.from({length: a.length + 1}, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1
                                   : Math.max(common[i + 1][j], common[i][j + 1]);

  const pairs = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    const differs = a[i] !== b[j];
    const both = i < a.length && j < b.length && (!differs || common[i + 1][j + 1] === common[i][j]);
    const takeLeft = both || j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1]);
    pairs.push([takeLeft ? {line: left[i++], differs} : null,
                both || !takeLeft ? {line: right[j++], differs} : null]);
  }
  return pairs;
}

// EXPLAIN indents a level by six columns; two are enough, and a line that wraps hangs under itself.
function planLine(cell) {
  if (!cell) return element('div', 'gap');
  const [, indent, arrow, node, estimates] = cell.line.match(/^( *)(-> +)?(.*?)(  \(cost=.*)?$/s);
  const line = element(cell.differs ? 'mark' : 'div', '', arrow && '-> ', node,
                       estimates && element('span', 'quiet', estimates.slice(1)));
  line.style.setProperty('--depth', String(Math.ceil(indent.length / 3)));
  return line;
}

function planSide(side, plan, cells) {
  const figures = joined([plan.cost != null && `cost ${number(plan.cost)}`,
                          plan.ioBytes != null && `I/O ${bytes(plan.ioBytes)}`,
                          plan.ms != null && `ran ${plan.mayBeCutOff ? 'at least' : 'in'} ${duration(plan.ms)}`]);
  const title = element('span', '', element('b', '', plan.title), ' ',
                        plan.runs && element('span', 'badge runs', 'runs now'), ' ',
                        element('span', 'quiet', figures));
  return element('div', side, element('header', '', title, copyButton(plan.text, 'plan')),
                 ...cells.map(planLine));
}

// One grid holds both sides, so that a line stays level with its partner when either wraps.
function planComparison(variant) {
  const linesOf = plan => plan?.trimEnd().split('\n') ?? [];
  const pairs = alignedLines(linesOf(variant.plan), linesOf(variant.rival_plan ?? variant.plan));
  const rivalIsVerdict = variant.verdict_difference != null && variant.verdict_difference === variant.difference;
  const plans = element('div', 'plans', planSide('default', {
    title: "The planner's plan", text: variant.plan,
    runs: variant.in_force ? variant.label === 'frozen' : variant.label != null,
    cost: variant.cost, ioBytes: variant.io_bytes, ms: variant.default_ms,
    mayBeCutOff: variant.rival_ms != null && variant.rival_ms < variant.default_ms,
  }, pairs.map(pair => pair[0])));
  if (variant.rival_plan)
    plans.append(planSide('rival', {
      title: 'The rival', text: variant.rival_plan, runs: variant.in_force && rivalIsVerdict,
      cost: variant.rival_cost, ioBytes: variant.rival_io_bytes, ms: variant.rival_ms,
    }, pairs.map(pair => pair[1])));
  plans.style.setProperty('--rows', String(pairs.length + 1));
  return plans;
}
