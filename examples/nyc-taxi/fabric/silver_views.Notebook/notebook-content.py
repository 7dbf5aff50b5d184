# Fabric notebook source

# METADATA ********************

# META {
# META   "kernel_info": {
# META     "name": "synapse_pyspark"
# META   },
# META   "dependencies": {
# META     "lakehouse": {
# META       "default_lakehouse": "26fc7cc2-1103-508b-9b4d-e3619985fa44",
# META       "default_lakehouse_name": "lh_taxi_silver",
# META       "default_lakehouse_workspace_id": "5a9f4bc4-c621-5dd1-a9cd-9f178f072f93"
# META     }
# META   }
# META }

# MARKDOWN ********************

# Valid trips, with their boroughs. `dbo.zones` is a shortcut to `lh_taxi_zones`.

# CELL ********************

spark.conf.set("spark.materialized.lake.views.dv.auto.create.enabled", "true")

# METADATA ********************

# META {
# META   "language": "python",
# META   "language_group": "synapse_pyspark"
# META }

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE MATERIALIZED LAKE VIEW dbo.silver_trips
# MAGIC (CONSTRAINT valid_droptime CHECK (dropoff_at > pickup_at) ON MISMATCH DROP)
# MAGIC (REFRESH_HINT trip_key UNIQUE (trip_id))
# MAGIC PARTITIONED BY (pickup_date)
# MAGIC TBLPROPERTIES (delta.enableChangeDataFeed = true)
# MAGIC AS
# MAGIC SELECT
# MAGIC   -- The files have no key, so the trip's own facts make one.
# MAGIC   SHA2(CONCAT_WS('|', t.VendorID, t.tpep_pickup_datetime, t.tpep_dropoff_datetime, t.PULocationID, t.total_amount), 256) AS trip_id,
# MAGIC   t.tpep_pickup_datetime AS pickup_at,
# MAGIC   t.tpep_dropoff_datetime AS dropoff_at,
# MAGIC   TO_DATE(t.tpep_pickup_datetime) AS pickup_date,
# MAGIC   z.borough,
# MAGIC   t.tip_amount,
# MAGIC   t.total_amount
# MAGIC FROM lh_taxi_bronze.dbo.bronze_trips t
# MAGIC INNER JOIN dbo.zones z ON z.zone_id = t.PULocationID

# METADATA ********************

# META {
# META   "language": "sparksql",
# META   "language_group": "synapse_pyspark"
# META }
