-- A small shop: loading, indexing, joins, grouping, windows, text, JSON, triggers and rollback.
PRAGMA temp_store = MEMORY;
CREATE TABLE draws(n INTEGER PRIMARY KEY, r);
WITH RECURSIVE next(n, r) AS (
  SELECT 1, ?1 * 7919 UNION ALL SELECT n + 1, r * 48271 % 2147483647 FROM next WHERE n < 4000)
INSERT INTO draws SELECT n, r FROM next;

CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT UNIQUE, city TEXT, balance REAL DEFAULT 0);
CREATE TABLE products(code TEXT PRIMARY KEY, price REAL CHECK (price > 0), details TEXT) WITHOUT ROWID;
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT REFERENCES customers, product TEXT, amount INT, day TEXT);
CREATE INDEX by_product ON orders(product, amount);

BEGIN;
INSERT INTO customers(id, name, city)
  SELECT n, printf('%s %x', substr('annbobcyddeeeliflogus', r % 7 * 3 + 1, 3), r), 'city ' || (r / 7 % 23)
  FROM draws WHERE n <= 500;
INSERT INTO products
  SELECT printf('P%03d', n - 1), 1 + r % 9000 / 100.0, json_object('weight', r % 50, 'tags', json_array(r % 5, r % 11))
  FROM draws WHERE n <= 200;
INSERT INTO orders
  SELECT n, 1 + r % 500, printf('P%03d', r / 500 % 200), 1 + r / 99991 % 9, date(1700000000 + r % 30000000, 'unixepoch')
  FROM draws;
COMMIT;
CREATE INDEX by_customer ON orders(customer, day);
ANALYZE;

CREATE VIEW sales AS
  SELECT orders.id, name, city, day, code, amount * price AS total
  FROM orders JOIN customers ON customers.id = customer JOIN products ON code = product;
SELECT city, count(*), round(sum(total), 2) FROM sales GROUP BY city ORDER BY 3 DESC LIMIT 5;
SELECT substr(day, 1, 7) AS month, count(DISTINCT name), max(total) FROM sales GROUP BY month HAVING count(*) > 100;
SELECT name, (SELECT max(day) FROM orders WHERE customer = customers.id) AS last
  FROM customers WHERE name LIKE '%e_ %a%' ORDER BY last, name LIMIT 5;
SELECT count(*), sum(running) FROM (
  SELECT sum(amount) OVER (PARTITION BY customer ORDER BY day, id ROWS 2 PRECEDING) AS running
  FROM orders WHERE id <= 1000);
SELECT tag.value, count(*), avg(details ->> 'weight') FROM products, json_each(details, '$.tags') AS tag GROUP BY 1;
SELECT count(*) FROM (
  SELECT customer FROM orders WHERE product BETWEEN 'P010' AND 'P090' OR amount = 9
  EXCEPT SELECT id FROM customers WHERE city IN ('city 1', 'city 2', 'city 3'));
SELECT count(*) FROM customers LEFT JOIN orders ON customer = customers.id AND amount > 7 WHERE orders.id IS NULL;

CREATE TRIGGER charge AFTER UPDATE OF amount ON orders BEGIN
  UPDATE customers SET balance = balance + (new.amount - old.amount) * (SELECT price FROM products WHERE code = new.product)
  WHERE id = new.customer;
END;
UPDATE orders SET amount = amount + 1 WHERE id % 4 = 0;
SAVEPOINT trial;
DELETE FROM orders WHERE day < '2024-03-01';
SELECT count(*), min(day) FROM orders;
ROLLBACK TO trial;
RELEASE trial;
INSERT INTO products SELECT product, 1, '{}' FROM orders WHERE amount = 10
  ON CONFLICT DO UPDATE SET price = price * 1.01, details = json_set(details, '$.popular', 1);
ALTER TABLE customers ADD COLUMN note TEXT;
UPDATE customers SET note = upper(replace(name, ' ', '-')) || hex(id) WHERE balance > 50;
SELECT count(note), round(total(balance), 2), length(group_concat(note)) FROM customers;
PRAGMA integrity_check;
