-- Webhook deliveries. Endpoint 7 has one in 25, and most deliveries need another attempt, but only
-- a few of its oldest do. The planner takes the two facts to be independent.
CREATE TABLE deliveries (delivery_id int NOT NULL, endpoint_id int NOT NULL, attempts int NOT NULL,
                         payload text NOT NULL);

INSERT INTO deliveries
SELECT d, CASE WHEN d % 25 = 0 THEN 7 ELSE 100 + d % 997 END,
       CASE WHEN d % 25 = 0 AND d > 15000 THEN 1 ELSE 1 + d % 3 END, 'delivery ' || d
FROM generate_series(1, 2000000) AS d;
ALTER TABLE deliveries ADD PRIMARY KEY (delivery_id);
CREATE INDEX deliveries_endpoint ON deliveries (endpoint_id, attempts);
VACUUM ANALYZE deliveries;
