\set farm random(1, 100)
SELECT h.harvest_id, h.picked_at, h.grams FROM harvests h
WHERE EXISTS (SELECT FROM greenhouses g WHERE g.greenhouse_id = h.greenhouse_id AND g.closed_at IS NULL AND g.farm_id = :farm)
ORDER BY h.picked_at DESC LIMIT 25;
