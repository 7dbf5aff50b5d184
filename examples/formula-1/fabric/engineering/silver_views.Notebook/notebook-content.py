# Fabric notebook source

# METADATA ********************

# META {
# META   "kernel_info": {
# META     "name": "synapse_pyspark"
# META   },
# META   "dependencies": {
# META     "lakehouse": {
# META       "default_lakehouse": "266455b0-5e76-5aa2-9829-368baf9910e8",
# META       "default_lakehouse_name": "lh_f1_silver",
# META       "default_lakehouse_workspace_id": "f717ace3-a632-5f3a-9ef5-a5c6400ae4cb"
# META     }
# META   }
# META }

# MARKDOWN ********************

# One row for each driver in each race. The stewards amend results, so the view has a refresh hint.

# CELL ********************

spark.conf.set("spark.materialized.lake.views.dv.auto.create.enabled", "true")

# METADATA ********************

# META {
# META   "language": "python",
# META   "language_group": "synapse_pyspark"
# META }

# CELL ********************

# MAGIC %%sql
# MAGIC CREATE OR REPLACE MATERIALIZED LAKE VIEW dbo.race_results
# MAGIC (
# MAGIC   CONSTRAINT has_driver CHECK (driver IS NOT NULL) ON MISMATCH DROP,
# MAGIC   CONSTRAINT possible_points CHECK (points BETWEEN 0 AND 50) ON MISMATCH FAIL
# MAGIC )
# MAGIC (REFRESH_HINT entry UNIQUE (season, round, driver))
# MAGIC PARTITIONED BY (season)
# MAGIC TBLPROPERTIES (delta.enableChangeDataFeed = true)
# MAGIC AS
# MAGIC SELECT r.season, r.round, c.grand_prix, c.race_date, r.driver, r.constructor, r.position, r.points
# MAGIC FROM lh_f1_bronze.dbo.results r
# MAGIC INNER JOIN lh_f1_bronze.dbo.races c ON c.season = r.season AND c.round = r.round

# METADATA ********************

# META {
# META   "language": "sparksql",
# META   "language_group": "synapse_pyspark"
# META }
