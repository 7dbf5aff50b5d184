-- Fabric notebook source

-- METADATA ********************

-- META {
-- META   "kernel_info": {
-- META     "name": "synapse_pyspark"
-- META   },
-- META   "dependencies": {
-- META     "lakehouse": {
-- META       "default_lakehouse": "480d383d-95d3-5502-b704-bd40b1ae1534",
-- META       "default_lakehouse_name": "lh_sales",
-- META       "default_lakehouse_workspace_id": "feca35ac-5cda-5df9-88de-a6a463b5a1fe"
-- META     }
-- META   }
-- META }

-- MARKDOWN ********************

-- The tables in the schema `silver` are shortcuts to `lh_silver`. The team uploads `plan.targets` itself.

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.daily_sales
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT order_date, store_id, SUM(quantity) AS units, SUM(amount) AS revenue
FROM silver.sales_lines
GROUP BY order_date, store_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.product_sales
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT l.order_date, l.product_id, SUM(l.amount) AS revenue, SUM(l.quantity * p.unit_cost) AS cost
FROM silver.sales_lines AS l
JOIN silver.products AS p ON p.product_id = l.product_id
GROUP BY l.order_date, l.product_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.monthly_sales
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT TRUNC(order_date, 'MM') AS month, store_id, SUM(revenue) AS revenue
FROM gold.daily_sales
GROUP BY TRUNC(order_date, 'MM'), store_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.sales_against_target
AS
SELECT s.month, s.store_id, s.revenue, t.target, s.revenue - t.target AS gap
FROM gold.monthly_sales AS s
JOIN plan.targets AS t ON t.month = s.month AND t.store_id = s.store_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.return_reasons
AS
SELECT product_id, reason, COUNT(*) AS returned
FROM silver.returns
GROUP BY product_id, reason

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.dim_product
AS
SELECT product_id, product, category FROM silver.products

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.dim_store
AS
SELECT store_id, store, region FROM silver.stores

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
