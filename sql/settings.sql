-- The settings: their defaults, their ranges and who may change them.
\set ECHO none
\getenv srcdir PG_ABS_SRCDIR
\i :srcdir/sql/include/setup.sql

SELECT name, boot_val, enumvals FROM pg_settings
WHERE name = ANY ('{pg_margin.mode, pg_margin.error_bound, pg_margin.learn_bound,
                    pg_margin.on_violation, pg_margin.fallback, pg_margin.trial_runner,
                    pg_margin.eager_min_rows, pg_margin.explain, pg_margin.rescue,
                    pg_margin.learning_share}')
ORDER BY name COLLATE "C";

-- Out of range, or not a value at all.
\set VERBOSITY sqlstate
SET pg_margin.mode = 'on';
SET pg_margin.error_bound = -0.01;
SET pg_margin.error_bound = 1.01;
SET pg_margin.error_bound = 'NaN';
SET pg_margin.error_bound = 'five percent';
SET pg_margin.io_error_bound = -0.01;
SET pg_margin.io_error_bound = 1.01;
SET pg_margin.learn_bound = 'maybe';
SET pg_margin.on_violation = 'panic';
SET pg_margin.fallback = 'cost';
SET pg_margin.min_cost = -2;
SET pg_margin.min_cost = 'Infinity';
SET pg_margin.min_duration = '-2ms';
SET pg_margin.min_duration = '1MB';
SET pg_margin.trial_budget = -1;
SET pg_margin.trial_runner = 'cron';
SET pg_margin.eager_penalty = -1;
SET pg_margin.eager_min_rows = -1;
SET pg_margin.explain = 2;
SET pg_margin.rescue = 'maybe';
SET pg_margin.learning_share = -2;
SET pg_margin.learning_share = 'Infinity';
\set VERBOSITY default
SET pg_margin.min_cost = -0.5;
SET pg_margin.min_duration = -0.5;
SET pg_margin.learning_share = -0.5;

-- A misspelt name is not taken for a placeholder.
SET pg_margin.eror_bound = 0.5;

-- An ordinary role tunes its own session, up to the ends of each range.
CREATE ROLE regress_margin_tuner;
SET ROLE regress_margin_tuner;
SET pg_margin.mode = resolve;
SET pg_margin.error_bound = 1;
SET pg_margin.io_error_bound = 0;
SET pg_margin.learn_bound = on;
SET pg_margin.on_violation = error;
SET pg_margin.fallback = io;
SET pg_margin.min_cost = -1;
SET pg_margin.min_duration = '2s';
SET pg_margin.trial_budget = 0;
SET pg_margin.trial_runner = background;
SET pg_margin.eager_penalty = 2.5;
SET pg_margin.eager_min_rows = 0;
SET pg_margin.explain = on;
SET pg_margin.rescue = on;
SET pg_margin.learning_share = 0;
SELECT name, setting, unit FROM pg_settings
WHERE name LIKE 'pg\_margin.%' AND source = 'session' ORDER BY name COLLATE "C";

-- Server-wide limits are not its to change.
\set VERBOSITY sqlstate
SET pg_margin.max_classes = 100000;
SET pg_margin.max_trial_share = 1;
SET pg_margin.trial_burst = '1h';
SET pg_margin.review_budget = '1h';
SET pg_margin.log_interval = 0;
SET pg_margin.debug_rescue_at = 1;
SET pg_margin.enabled = on;
SET pg_margin.keep_constants = on;
RESET ROLE;
DROP ROLE regress_margin_tuner;

\set ECHO none
\i :srcdir/sql/include/teardown.sql
