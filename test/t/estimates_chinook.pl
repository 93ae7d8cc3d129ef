# How well cost predicts buffers touched on Chinook. The limits leave about 30% beyond what was measured.
use strict;
use warnings;

use CostAudit;
use Test::More;

audit_data_set(
    'chinook',
    shipped => { spearman => 0.4, optimal => 1.6, worst_optimal => 9, baseline => 1.2, worst_baseline => 5.8 },
    indexed => { spearman => 0.31, optimal => 2.0, worst_optimal => 26, baseline => 1.17, worst_baseline => 5.8 });

done_testing;
