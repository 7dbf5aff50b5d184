-- Fabric notebook source

-- METADATA ********************

-- META {
-- META   "kernel_info": {
-- META     "name": "synapse_pyspark"
-- META   },
-- META   "dependencies": {
-- META     "lakehouse": {
-- META       "default_lakehouse": "e7b25b61-0579-5557-a461-e6987d252903",
-- META       "default_lakehouse_name": "lh_silver",
-- META       "default_lakehouse_workspace_id": "c9c1198d-3208-58b4-a3fe-90be360140e0"
-- META     }
-- META   }
-- META }

-- MARKDOWN ********************

-- Orders from the tills and the web shop. Every team builds on `silver.orders`, so the chain has a gate on it.

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.orders (
  CONSTRAINT has_id CHECK (order_id IS NOT NULL) ON MISMATCH DROP,
  CONSTRAINT total_is_not_negative CHECK (total >= 0) ON MISMATCH DROP
)
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT order_id, customer_id, store_id, session_id, TO_DATE(placed_at) AS order_date, CAST(total AS DECIMAL(12, 2)) AS total
FROM lh_landing.pos.orders

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.order_lines (
  CONSTRAINT has_quantity CHECK (quantity > 0) ON MISMATCH DROP
)
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT order_id, product_id, CAST(quantity AS INT) AS quantity, CAST(amount AS DECIMAL(12, 2)) AS amount
FROM lh_landing.pos.order_lines

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.sales_lines
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT o.order_id, o.order_date, o.store_id, l.product_id, l.quantity, l.amount
FROM silver.orders AS o
JOIN silver.order_lines AS l ON l.order_id = o.order_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.returns
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT order_id, product_id, TO_DATE(returned_at) AS return_date, LOWER(reason) AS reason, CAST(refund AS DECIMAL(12, 2)) AS refund
FROM lh_landing.pos.returns

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.payments
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT payment_id, order_id, method, TO_DATE(settled_at) AS settled_date, CAST(amount AS DECIMAL(12, 2)) AS amount
FROM lh_landing.erp.payments
WHERE status = 'settled'

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
