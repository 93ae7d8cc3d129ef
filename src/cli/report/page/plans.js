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

function planColumn(side, title, cost, ioBytes, ms, cells) {
  const figures = [cost != null && `cost ${number(cost)}`, ioBytes != null && `I/O ${bytes(ioBytes)}`,
                   ms != null && `ran in ${duration(ms)}`].filter(Boolean).join(', ');
  const lines = cells.map(cell => element(cell?.differs ? 'mark' : 'span', '', cell?.line ?? ''));
  return element('div', side, element('h3', '', `${title} `, element('span', 'quiet', figures)),
                 element('pre', '', ...lines));
}

function planComparison(violation) {
  const linesOf = plan => plan?.trimEnd().split('\n') ?? [];
  const pairs = alignedLines(linesOf(violation.plan), linesOf(violation.rival_plan));
  return element('div', 'plans',
    planColumn('default', 'Default plan', violation.cost, violation.io_bytes, violation.default_ms,
               pairs.map(pair => pair[0])),
    planColumn('rival', 'Rival', violation.rival_cost, violation.rival_io_bytes, violation.rival_ms,
               pairs.map(pair => pair[1])));
}
