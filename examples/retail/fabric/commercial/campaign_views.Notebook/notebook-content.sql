-- Fabric notebook source

-- METADATA ********************

-- META {
-- META   "kernel_info": {
-- META     "name": "synapse_pyspark"
-- META   },
-- META   "dependencies": {
-- META     "lakehouse": {
-- META       "default_lakehouse": "4f6960ad-0a59-562a-9928-e6ae1740cbc3",
-- META       "default_lakehouse_name": "lh_marketing",
-- META       "default_lakehouse_workspace_id": "feca35ac-5cda-5df9-88de-a6a463b5a1fe"
-- META     }
-- META   }
-- META }

-- MARKDOWN ********************

-- What each campaign cost, and what it brought in.

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.campaign_traffic
AS
SELECT campaign_id, COUNT(*) AS sessions, SUM(page_views) AS page_views
FROM silver.sessions
GROUP BY campaign_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.campaign_spend
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT campaign_id, SUM(cost) AS cost
FROM silver.ad_spend
GROUP BY campaign_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.campaign_revenue
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT s.campaign_id, COUNT(*) AS orders, SUM(o.total) AS revenue
FROM silver.orders AS o
JOIN silver.sessions AS s ON s.session_id = o.session_id
GROUP BY s.campaign_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE OR REPLACE MATERIALIZED LAKE VIEW gold.campaign_return
AS
SELECT c.campaign, c.channel, s.cost, r.revenue, r.revenue / NULLIF(s.cost, 0) AS return_on_spend
FROM silver.campaigns AS c
JOIN gold.campaign_spend AS s ON s.campaign_id = c.campaign_id
JOIN gold.campaign_revenue AS r ON r.campaign_id = c.campaign_id

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
