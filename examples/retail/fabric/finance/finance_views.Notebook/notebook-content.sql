-- Fabric notebook source

-- METADATA ********************

-- META {
-- META   "kernel_info": {
-- META     "name": "synapse_pyspark"
-- META   },
-- META   "dependencies": {
-- META     "lakehouse": {
-- META       "default_lakehouse": "593ae381-0790-52ff-ae87-1b8ad24eaec0",
-- META       "default_lakehouse_name": "lh_finance",
-- META       "default_lakehouse_workspace_id": "56cfd23c-730d-5db8-a97c-6998e44bbbd3"
-- META     }
-- META   }
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.invoiced
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT order_date AS posted_on, SUM(total) AS amount
FROM silver.orders
GROUP BY order_date

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.refunded
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT return_date AS posted_on, SUM(refund) AS amount
FROM silver.returns
GROUP BY return_date

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.received
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT settled_date AS posted_on, SUM(amount) AS amount
FROM silver.payments
GROUP BY settled_date

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.ledger
AS
SELECT posted_on, 'invoiced' AS entry, amount FROM gold.invoiced
UNION ALL
SELECT posted_on, 'refunded' AS entry, -amount AS amount FROM gold.refunded
UNION ALL
SELECT posted_on, 'received' AS entry, -amount AS amount FROM gold.received

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- MARKDOWN ********************

-- `sales.product_sales` is a shortcut to the sales team's view, so that both teams report the same revenue.

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.margin
AS
SELECT TRUNC(order_date, 'MM') AS month, SUM(revenue) AS revenue, SUM(revenue - cost) AS margin
FROM sales.product_sales
GROUP BY TRUNC(order_date, 'MM')

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
