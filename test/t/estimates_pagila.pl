# How well cost predicts buffers touched on Pagila. The limits leave about 30% beyond what was measured.
use strict;
use warnings;

use CostAudit;
use Test::More;

audit_data_set(
    'pagila',
    shipped => { spearman => 0.26, optimal => 2.5, worst_optimal => 67, baseline => 0.87, worst_baseline => 1.3 },
    indexed => { spearman => 0.33, optimal => 2.25, worst_optimal => 21, baseline => 1.16, worst_baseline => 1.3 });

done_testing;
