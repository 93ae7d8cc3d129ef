-- depth(n) calls itself n times, and each of its calls has two indexes to choose from.
CREATE TABLE links AS SELECT g AS id, g - 1 AS parent FROM generate_series(1, 3000) AS g;
CREATE INDEX ON links (id);
CREATE INDEX ON links (id, parent);
ANALYZE links;
CREATE FUNCTION depth(start int) RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce((SELECT 1 + depth(parent) FROM links WHERE id = start), 0);
END $$;
