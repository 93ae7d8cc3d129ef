-- Two queues in one table. The mail queue's workers keep up, and nobody has begun on the archive queue.
CREATE TABLE jobs (job_id int PRIMARY KEY, queue text NOT NULL, done boolean NOT NULL, done_at timestamptz)
    WITH (autovacuum_enabled = false);

INSERT INTO jobs
SELECT j, CASE WHEN j % 2 = 0 THEN 'mail' ELSE 'archive' END, j % 2 = 0 AND j <= 399800
FROM generate_series(1, 400000) AS j;
CREATE INDEX jobs_queue_done ON jobs (queue, done);
VACUUM ANALYZE jobs;
