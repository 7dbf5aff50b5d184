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

-- Only marketing reads these, so a fault here holds up neither sales nor finance.

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.sessions
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT session_id, campaign_id, TO_DATE(started_at) AS session_date, page_views
FROM lh_landing.web.sessions
WHERE NOT is_bot

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.campaigns
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT campaign_id, TRIM(name) AS campaign, channel
FROM lh_landing.crm.campaigns

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW silver.ad_spend
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT campaign_id, TO_DATE(day) AS spend_date, CAST(cost_micros / 1000000 AS DECIMAL(12, 2)) AS cost
FROM lh_landing.web.ad_spend

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
