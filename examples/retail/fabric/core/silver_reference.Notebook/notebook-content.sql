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

-- Lists that change a few times a week.

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.products
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT product_id, TRIM(name) AS product, category, CAST(unit_cost AS DECIMAL(12, 2)) AS unit_cost
FROM lh_landing.erp.products

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.stores
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT store_id, TRIM(name) AS store, region, TO_DATE(opened_on) AS opened_on
FROM lh_landing.erp.stores

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.customers
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT customer_id, UPPER(country) AS country, consent = 'Y' AS may_contact
FROM lh_landing.crm.customers

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
