CREATE TABLE town(id INTEGER PRIMARY KEY, name TEXT UNIQUE, people INTEGER, area REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < @size)
INSERT INTO town SELECT i, printf('town-%04d', i * 7919 % 10007), i * i % 977, i / 3.0 FROM n;
CREATE INDEX by_people ON town(people);
SELECT count(*), sum(people), round(avg(area), 2) FROM town WHERE name LIKE '%1%';
SELECT a.name, count(*) FROM town a JOIN town b ON a.people = b.people
GROUP BY a.name ORDER BY 2 DESC, 1 LIMIT 3;
SELECT json_group_array(people), max(upper(name)) FROM (SELECT * FROM town LIMIT 5);
SELECT name, rank() OVER (ORDER BY people) FROM town ORDER BY id LIMIT 2;
BEGIN;
UPDATE town SET people = people + 1 WHERE id % 3 = 0;
DELETE FROM town WHERE people % 2;
ROLLBACK;
SELECT count(*) FROM town;
