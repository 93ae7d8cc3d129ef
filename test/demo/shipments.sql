-- Shipments, of which the last 2,500 are packed, and the postcodes that are served in each region.
CREATE TABLE shipments (shipment_id int PRIMARY KEY, stage text NOT NULL, region int NOT NULL,
                        postcode int NOT NULL, ready_at timestamptz NOT NULL) WITH (autovacuum_enabled = false);
CREATE TABLE served_areas (region int NOT NULL, postcode int NOT NULL) WITH (autovacuum_enabled = false);

INSERT INTO shipments
SELECT s, CASE WHEN s > 25500 THEN 'packed' ELSE 'sent' END, s % 6, s * 7919 % 8000,
       timestamptz '2024-03-01' + s * interval '1 s'
FROM generate_series(1, 28000) AS s;
INSERT INTO served_areas SELECT p / 8000, p % 8000 FROM generate_series(0, 47999) AS p WHERE p % 500 <> 0;
CREATE INDEX shipments_stage ON shipments (stage);
CREATE INDEX served_areas_region ON served_areas (region);
VACUUM ANALYZE shipments, served_areas;
