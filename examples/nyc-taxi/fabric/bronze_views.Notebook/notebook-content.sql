-- Fabric notebook source

-- METADATA ********************

-- META {
-- META   "kernel_info": {
-- META     "name": "synapse_pyspark"
-- META   },
-- META   "dependencies": {
-- META     "lakehouse": {
-- META       "default_lakehouse": "13b7b822-26f9-5a92-92df-b86a2a050731",
-- META       "default_lakehouse_name": "lh_taxi_bronze",
-- META       "default_lakehouse_workspace_id": "5a9f4bc4-c621-5dd1-a9cd-9f178f072f93"
-- META     }
-- META   }
-- META }

-- MARKDOWN ********************

-- Ingests each monthly file as it lands.

-- CELL ********************

CREATE MATERIALIZED LAKE VIEW IF NOT EXISTS dbo.bronze_trips
USING OneLake_Files
OPTIONS (
  'format' = 'parquet',
  'path' = 'abfss://5a9f4bc4-c621-5dd1-a9cd-9f178f072f93@onelake.dfs.fabric.microsoft.com/13b7b822-26f9-5a92-92df-b86a2a050731/Files/yellow'
)
TBLPROPERTIES ('refresh_mode' = 'APPEND_ONLY', 'delta.enableChangeDataFeed' = 'true')

-- METADATA ********************

-- META {
-- META   "language": "sparksql",
-- META   "language_group": "synapse_pyspark"
-- META }
