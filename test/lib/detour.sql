-- The newest parcel of a depot can be found in two ways: by walking the primary key backward, as
-- the planner does, or by reading the depot's parcels and sorting them. The first is slow for depot
-- 0 and the second for depot 1, since each then passes parcel 2500, where visit() does heavy work.
CREATE TABLE parcels (id int PRIMARY KEY, depot int NOT NULL, note text NOT NULL);
INSERT INTO parcels SELECT g, (g > 1000)::int, repeat('.', 40) FROM generate_series(1, 5000) AS g;
CREATE INDEX parcels_depot ON parcels (depot);
VACUUM ANALYZE parcels;
GRANT SELECT ON parcels TO PUBLIC;

-- A unit touches 3,000 pages, which is 30 ms on the tests' clock.
CREATE TABLE treadmill AS SELECT 1 AS step;
GRANT SELECT ON treadmill TO PUBLIC;
CREATE FUNCTION work(units int) RETURNS bigint STABLE LANGUAGE sql SET pg_margin.mode = off
AS 'SELECT count((SELECT g FROM treadmill)) FROM generate_series(1, 3000 * units) AS g';

-- Runs the SQL in the setting test.PLACE_in_trial or test.PLACE_for_real. Trials are read-only.
CREATE FUNCTION act(place text) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
DECLARE
    occasion text := CASE current_setting('transaction_read_only') WHEN 'on' THEN 'in_trial' ELSE 'for_real' END;
    action text := current_setting(format('test.%s_%s', place, occasion), true);
BEGIN
    RAISE NOTICE 'at %', place;
    IF action <> '' THEN
        EXECUTE action;
    END IF;
    RETURN true;
END $$;

-- So cheap that it is evaluated before any other filter. For depot 0 every plan reaches the goal,
-- and only the rivals reach parcel 1.
CREATE FUNCTION visit(id int) RETURNS boolean STABLE COST 0.001 LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE id WHEN 1 THEN act('rival')
                   WHEN 2500 THEN work(1) > 0 AND act('detour')
                   WHEN 1000 THEN act('goal')
                   WHEN 5000 THEN act('top')
                   ELSE true END;
END $$;
