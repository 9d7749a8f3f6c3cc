-- A healthy query: the time goes on computing in SQLite's virtual machine.
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3000)
SELECT count(*) FROM numbers AS a, numbers AS b WHERE (a.n * b.n + a.n) % 7 = 3 AND a.n % 5 + b.n % 3 < 6;
