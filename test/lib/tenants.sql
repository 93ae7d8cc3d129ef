-- Teams 1 to 10 wrote the oldest third of the notes and left. Team 11 writes half of the rest. For
-- a team's newest notes the planner walks the primary key backward, which suits team 11. For a team
-- that left it passes 20,000 notes, each on another page than the last; notes_team needs 150 pages.
CREATE TABLE notes (id int NOT NULL, team int NOT NULL, body text NOT NULL) WITH (fillfactor = 10);
INSERT INTO notes
SELECT g, team, 'note ' || g
FROM generate_series(1, 30000) AS g,
     LATERAL (SELECT CASE WHEN g <= 10000 THEN 1 + g % 10 WHEN g % 2 = 0 THEN 11 ELSE 12 + g / 2 % 10 END) AS t (team)
ORDER BY team * 7 % 22 / 2, hashint4(g);
ALTER TABLE notes ADD PRIMARY KEY (id);
CREATE INDEX notes_team ON notes (team);
VACUUM ANALYZE notes;
GRANT SELECT ON notes TO PUBLIC;
