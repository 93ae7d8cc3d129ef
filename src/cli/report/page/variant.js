// One variant of a statement: its text, outcome, verdict and plans.

function outcomeWords({outcome, reason}) {
  return outcome && element('span', '', element('b', '', outcome),
                            `: ${report.glossary[outcome]}${reason ? ` (${reason})` : ''}.`);
}

function marginWords({margin, bound}) {
  return margin != null && `The two plans' costs are ${percent(margin)} apart, ` +
    `${margin <= bound ? 'within' : 'outside'} the bound of ${percent(bound)}, which is the estimate's own error.`;
}

function verdictWords(variant) {
  if (!variant.state) return null;
  const runs = variant.verdict_calls > 0 && joined([
    `${counted(variant.verdict_calls, 'call')} of ${duration(variant.verdict_mean_ms)}` +
      (variant.replaced_ms != null ? `, against at least ${duration(variant.replaced_ms)} before` : ''),
    variant.time_saved_ms > 0 && `saved ${duration(variant.time_saved_ms)}`,
    variant.time_lost_ms > 0 && `lost ${duration(variant.time_lost_ms)}`], '; ');
  return element('span', '', element('b', '', variant.state), variant.any_constants && ', for any constants',
                 `: ${variant.state_reason}. Chosen ${moment(variant.decided_at)}.`, runs && ` ${runs}.`);
}

const numberedLiterals = ({literals}) => literals.map((literal, i) => `$${i + 1} = ${literal}`).join(', ');

function variantBody(variant) {
  return element('div', 'variant-body', facts({
    Statement: variant.query && codeBlock(variant.query, 'statement'),
    Parameters: variant.literals.length > 0 &&
      codeBlock(numberedLiterals(variant), 'parameters', variant.literals.join(', ')),
    Verdict: verdictWords(variant),
    'Its plan': variant.verdict_difference !== variant.difference && variant.verdict_difference,
    Rescues: variant.rescues > 0 && `${number(variant.rescues)}: ${report.glossary.rescued}.`,
    Outcome: outcomeWords(variant),
    Margin: marginWords(variant),
    Rival: variant.difference,
    Hint: variant.hint && codeBlock(variant.hint, 'hint'),
    Advice: variant.advice,
  }), variant.plan && planComparison(variant));
}

// Variants differ in their constants, so each is named from where the texts part.
function variantNames(variants) {
  const texts = variants.map(variant => variant.query ?? '');
  let shared = 0;
  while (shared < texts[0].length && texts.every(text => text[shared] === texts[0][shared])) shared++;
  const start = texts[0].lastIndexOf(' ', Math.max(0, shared - 16)) + 1;
  const differsInValues = variants.some(variant => variant.literals.length > 0);
  return new Map(variants.map((variant, i) => [variant, differsInValues
    ? numberedLiterals(variant).slice(0, 300) || 'no values, as for a generic plan'
    : `${start > 0 ? '… ' : ''}${texts[i].slice(start, start + 300)}`]));
}

// Those that the search found come first.
function variantList(variants, isFound) {
  if (variants.length === 1) return variantBody(variants[0]);
  const names = variantNames(variants);
  const ordered = [...variants.filter(isFound), ...variants.filter(variant => !isFound(variant))];
  const row = variant => disclosure('variant', element('summary', '',
    element('span', 'badges', variant.label && badge(variant.label)),
    element('code', '', names.get(variant)),
    element('span', 'quiet', joined([
      variant.still_at_stake_ms > 0 && `${duration(variant.still_at_stake_ms)} at stake`,
      counted(variant.calls, 'call')]))), () => variantBody(variant), variant === ordered[0]);
  return element('div', '',
    element('h3', '', `${counted(variants.length, 'variant')} `,
            element('span', 'quiet', `Each is ${report.glossary.variant}.`)),
    pagedList(ordered, 10, row));
}
