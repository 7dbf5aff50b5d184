-- Fabric notebook source

-- METADATA ********************

-- META {
-- META   "kernel_info": {
-- META     "name": "synapse_pyspark"
-- META   },
-- META   "dependencies": {
-- META     "lakehouse": {
-- META       "default_lakehouse": "76a95304-1232-5bae-ae6e-6dd2d6d9a504",
-- META       "default_lakehouse_name": "lh_taxi_zones",
-- META       "default_lakehouse_workspace_id": "5a9f4bc4-c621-5dd1-a9cd-9f178f072f93"
-- META     }
-- META   }
-- META }

-- CELL ********************

CREATE MATERIALIZED LAKE VIEW IF NOT EXISTS dbo.zones
(CONSTRAINT has_id CHECK (zone_id IS NOT NULL) ON MISMATCH FAIL)
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT CAST(LocationID AS INT) AS zone_id, TRIM(Borough) AS borough, TRIM(Zone) AS zone
FROM dbo.taxi_zone_lookup

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
