-- Fabric notebook source

-- METADATA ********************

-- META {
-- META   "kernel_info": {
-- META     "name": "synapse_pyspark"
-- META   },
-- META   "dependencies": {
-- META     "lakehouse": {
-- META       "default_lakehouse": "39301806-0dd9-509a-9682-309bd02c963b",
-- META       "default_lakehouse_name": "lh_f1_bronze",
-- META       "default_lakehouse_workspace_id": "f717ace3-a632-5f3a-9ef5-a5c6400ae4cb"
-- META     }
-- META   }
-- META }

-- MARKDOWN ********************

-- Gives the landed text its types.

-- CELL ********************

CREATE MATERIALIZED LAKE VIEW IF NOT EXISTS dbo.races
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT CAST(season AS INT) AS season, CAST(round AS INT) AS round, grand_prix, TO_DATE(race_date) AS race_date
FROM landing.races

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }

-- CELL ********************

CREATE MATERIALIZED LAKE VIEW IF NOT EXISTS dbo.results
TBLPROPERTIES (delta.enableChangeDataFeed = true)
AS
SELECT
  CAST(season AS INT) AS season,
  CAST(round AS INT) AS round,
  driver,
  constructor,
  TRY_CAST(position AS INT) AS position, -- null for a car that was not classified
  CAST(points AS DECIMAL(4, 1)) AS points
FROM landing.results

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
